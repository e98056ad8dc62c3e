#include "net/service/memory/plan.h"

#include <algorithm>

#include "engine/books/unit_state.h"
#include "engine/model/large_fields.h"
#include "engine/model/limits.h"
#include "engine/validation/validation.h"
#include "storage/store.h"

namespace sluice::service {
namespace {

using limits::mib;

constexpr std::size_t full_buffers_limit = 4096 * mib;

// An object's entries in the books and the timers, and the headers of its allocations.
constexpr std::size_t index_bytes = 256;
// A unit's admission cannot be refused, so its creation pays for it.
constexpr std::size_t status_bytes_min = limits::kib;

// The program itself, and all buffers.
std::size_t overhead_within(std::size_t limit) {
  return std::min({64 * mib + limit / 4, 1280 * mib, limit - limit / 4});
}

std::size_t scaled(std::size_t full, std::size_t least, std::size_t limit) {
  const std::size_t share = std::min(limit, full_buffers_limit) / mib;
  return std::max(least, full / (full_buffers_limit / mib) * share);
}

bool is_finished_unit(const Object& object) {
  return object.kind() == Kind::Unit && is_finished(object);
}

std::size_t status_memory_of(const Object& object) {
  return std::max(status_size_in_bytes(object), status_bytes_min);
}

}  // namespace

// A fifth is left for the allocator's rounding, and for growth that cannot be refused.
std::size_t MemoryPlan::objects_max() const { return (limit - overhead_within(limit)) / 5 * 4; }

std::size_t MemoryPlan::resident_at_start_max() const { return limit - overhead_within(limit) / 2; }

std::size_t MemoryPlan::commit_backlog() const {
  return scaled(limits::commit_backlog_bytes_max, 2 * mib, limit);
}

// Requests must not wait for a fold that is not due.
std::size_t MemoryPlan::unfolded() const {
  return scaled(64 * mib, 2 * storage::Store::fold_bytes_due, limit);
}

std::size_t MemoryPlan::watch_tail() const { return scaled(8 * mib, mib, limit); }

std::size_t MemoryPlan::large_field_cache() const { return scaled(64 * mib, 4 * mib, limit); }

// Small ones cost much rewriting, so they shrink half as fast as the others.
std::size_t MemoryPlan::write_buffer(std::size_t full) const {
  return std::min(full, scaled(2 * full, 4 * mib, limit));
}

std::size_t MemoryPlan::unsent(std::size_t full) const {
  return scaled(full, 8 * limits::connection_unsent_bytes_max, limit);
}

std::size_t MemoryPlan::receiving(std::size_t full) const {
  return scaled(full, limits::request_bytes_max + limits::request_bytes_max / 4, limit);
}

std::size_t limit_for_objects(std::size_t bytes) {
  MemoryPlan plan{(bytes / mib + 1) * mib};
  while (plan.objects_max() < bytes) plan.limit += mib;
  return plan.limit;
}

std::size_t memory_of(const Object& object) {
  if (is_finished_unit(object)) return 0;
  const std::size_t status = status_size_in_bytes(object);
  const std::size_t large = large_bytes_in_memory(object) + large_bytes_on_disk(object);
  return index_bytes + size_in_bytes(object) - large - status + std::max(status, status_bytes_min);
}

std::int64_t memory_growth(const Object* before, const Object* after) {
  const bool only_status = before != nullptr && after != nullptr &&
                           &*before->definition == &*after->definition &&
                           !is_finished_unit(*before) && !is_finished_unit(*after);
  const auto bytes = [only_status](const Object* object) -> std::int64_t {
    if (object == nullptr) return 0;
    return static_cast<std::int64_t>(only_status ? status_memory_of(*object) : memory_of(*object));
  };
  return bytes(after) - bytes(before);
}

}  // namespace sluice::service
