#include "net/service/memory/loading.h"

#include <fmt/core.h>

#include <optional>
#include <span>
#include <string>
#include <utility>

#include "engine/model/large_fields.h"
#include "storage/loading.h"
#include "storage/unloaded.h"

namespace sluice::service {
namespace {

constexpr std::size_t bytes_between_measurements = 2 * limits::mib;

// Their dependents had yet to be told, and would take them for deleted.
Result<> load_ended_dependencies(const storage::Store& store, Engine& engine) {
  for (const Key& key : engine.ended_dependencies()) {
    const Result<ObjectPtr> unit = storage::find_finished(store, key);
    SLUICE_TRY(unit);
    if (!*unit) continue;
    engine.count_unloaded(key.ns, -1);
    engine.put({.object = std::make_shared<const Object>(without_large_fields(**unit))});
  }
  return {};
}

}  // namespace

Result<LoadedObjects> load_engine(storage::Store& store, const EngineOptions& options,
                                  const MemoryOptions& memory,
                                  const std::function<bool()>& is_interrupted) {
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
  const Result<storage::FinishedTotals> finished = storage::load_objects(store, file);
  SLUICE_TRY(finished);
  if (!loaded.engine) {
    return fail(Code::TooLarge,
                fmt::format("the store does not fit in {} MiB of memory; it needs --max-memory "
                            "{}Mi, and a container or machine that has as much",
                            memory.plan.limit / limits::mib,
                            limit_for_objects(loaded.bytes) / limits::mib));
  }
  for (const auto& [ns, totals] : *finished)
    loaded.engine->count_unloaded(ns, static_cast<std::int64_t>(totals.count));
  SLUICE_TRY(load_ended_dependencies(store, *loaded.engine));
  loaded.engine->skip_to(store.head().revision);
  return loaded;
}

}  // namespace sluice::service
