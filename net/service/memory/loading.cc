#include "net/service/memory/loading.h"

#include <fmt/core.h>

#include <optional>
#include <span>
#include <string>
#include <utility>

#include "engine/lifecycle/expiry.h"
#include "storage/loading.h"

namespace sluice::service {
namespace {

constexpr std::size_t bytes_between_measurements = 2 * limits::mib;
constexpr std::size_t expiry_commit_bytes = limits::mib;

Result<> commit_and_fold(storage::Commit& commit, storage::Store& store) {
  if (commit.empty()) return {};
  const std::string entry = commit.encode(store.head());
  commit.clear();
  SLUICE_TRY(store.append(std::span(&entry, 1)));
  while (store.unfolded_bytes() > storage::Store::fold_bytes_due) SLUICE_TRY(store.fold());
  return {};
}

}  // namespace

Result<LoadedObjects> load_engine(storage::Store& store, const EngineOptions& options,
                                  const MemoryOptions& memory,
                                  const std::function<bool()>& is_interrupted) {
  auto snapshot = store.snapshot();
  SLUICE_TRY(snapshot);
  LoadedObjects loaded{std::make_unique<Engine>(options)};
  // Beyond this a store may still fit, since its objects share their equal parts.
  std::size_t measure_at = memory.plan.objects_loadable();
  const auto file = [&](ObjectPtr object) -> Result<> {
    if (is_interrupted()) return fail(Code::Unavailable, "interrupted");
    loaded.bytes += memory_of(*object);
    if (loaded.engine && loaded.bytes > measure_at) {
      measure_at = loaded.bytes + bytes_between_measurements;
      // The rest is then only counted.
      if (memory.is_resident_above(memory.plan.resident_at_start_max())) loaded.engine.reset();
    }
    if (loaded.engine) loaded.engine->put({.object = std::move(object)});
    return {};
  };
  SLUICE_TRY(storage::load_objects(*snapshot, file));
  if (!loaded.engine) {
    return fail(Code::TooLarge,
                fmt::format("the store does not fit in {} MiB of memory; it needs --max-memory "
                            "{}Mi, and a container or machine that has as much",
                            memory.plan.limit / limits::mib,
                            limit_for_objects(loaded.bytes) / limits::mib));
  }
  loaded.engine->skip_to(snapshot->head());
  return loaded;
}

Result<std::size_t> delete_expired_units(storage::Store& store, const ObjectPtr& settings, Now now,
                                         const std::function<bool()>& is_interrupted) {
  auto snapshot = store.snapshot();
  SLUICE_TRY(snapshot);
  Expiry expiry(settings, snapshot->head(), now);
  storage::Commit commit;
  std::size_t count = 0;
  const auto visit = [&](const ObjectPtr& object) -> Result<> {
    if (is_interrupted()) return fail(Code::Unavailable, "interrupted");
    const std::optional<Change> deletion = expiry.delete_if_expired(object);
    if (!deletion) return {};
    ++count;
    commit.add(std::span(&*deletion, 1), now.wall);
    return commit.bytes() < expiry_commit_bytes ? Result<>() : commit_and_fold(commit, store);
  };
  SLUICE_TRY(storage::load_objects(*snapshot, visit));
  SLUICE_TRY(commit_and_fold(commit, store));
  return count;
}

}  // namespace sluice::service
