#include "net/service/memory/guard.h"

#include <fmt/core.h>

#include <string>
#include <variant>

#include "engine/model/limits.h"

namespace sluice::service {
namespace {

// An edit that adds no more is allowed until memory is critical.
constexpr std::int64_t small_edit_bytes = limits::kib;
// Work must be able to end, so a change of status that adds no more is always allowed.
constexpr std::int64_t small_report_bytes = limits::kib;

constexpr Duration measurement_interval = std::chrono::milliseconds(10);
// A measurement that ends badly has first tried to free memory, which takes time.
constexpr Duration measurement_interval_when_short = std::chrono::milliseconds(100);
constexpr Duration warning_interval = std::chrono::minutes(1);

bool redefines(const Action& action) {
  return std::holds_alternative<op::Update>(action) || std::holds_alternative<op::Apply>(action);
}

}  // namespace

MemoryGuard::MemoryGuard(Alarms& alarms, const ServiceOptions& options)
    : alarms_(alarms), options_(options.memory), log_(options.log) {}

void MemoryGuard::observe(std::span<const Change> changes) {
  for (const Change& change : changes) {
    const Object* after = change.type == ChangeType::Deleted ? nullptr : change.object.get();
    object_bytes_ += memory_growth(change.previous.get(), after);
  }
  measure();
}

MemoryStats MemoryGuard::stats() const {
  return {options_.plan.limit, object_bytes_, options_.plan.objects_max(), refusals_};
}

Result<> MemoryGuard::GuardedAuthor::may_leave(const Operation& operation, const Object* before,
                                               const Object& after) const {
  SLUICE_TRY(author_.may_leave(operation, before, after));
  const std::int64_t growth = memory_growth(before, &after);
  if (growth <= 0) return {};
  growth_ += growth;
  const MemoryPlan& plan = guard_.options_.plan;
  const bool is_edit = redefines(operation.action);
  if (before == nullptr || (is_edit && growth > small_edit_bytes)) {
    return guard_.check(growth_, plan.objects_max());
  }
  const bool helps_to_end = !is_edit || before->metadata().deletion_time;
  if (helps_to_end && growth <= small_report_bytes) return {};
  return guard_.check(growth_, plan.objects_critical());
}

Result<> MemoryGuard::check(std::size_t growth, std::size_t bound) {
  measure();
  const bool objects_fit = object_bytes_ + growth <= bound;
  if (objects_fit && !was_resident_too_large_) return {};
  ++refusals_;
  const MemoryPlan& plan = options_.plan;
  const std::string cause =
      objects_fit ? fmt::format("it holds over {} MiB", plan.resident_max() / limits::mib)
                  : fmt::format("objects take {} of the {} MiB that they may, and this adds {} KiB",
                                object_bytes_ / limits::mib, plan.objects_max() / limits::mib,
                                (growth + limits::kib - 1) / limits::kib);
  const std::string message = fmt::format(
      "the server is short of memory, so nothing can be created or enlarged: {}; finish or "
      "delete some units, or raise --max-memory from {}Mi",
      cause, plan.limit / limits::mib);
  if (const Instant now = alarms_.now().steady; log_ && now >= next_warning_) {
    next_warning_ = now + warning_interval;
    log_(Severity::Warning, message);
  }
  return fail(Code::Unavailable, message);
}

void MemoryGuard::measure() {
  if (const Instant now = alarms_.now().steady; now >= next_measurement_) {
    was_resident_too_large_ = options_.is_resident_above(options_.plan.resident_max());
    next_measurement_ =
        now + (was_resident_too_large_ ? measurement_interval_when_short : measurement_interval);
  }
}

}  // namespace sluice::service
