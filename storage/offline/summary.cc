#include "storage/offline/summary.h"

#include <algorithm>

#include "engine/engine.h"
#include "storage/db/database.h"
#include "storage/offline/object_check.h"

namespace sluice::storage {
namespace {

DiskUse disk_use_of(const Snapshot& snapshot) {
  const Database& database = snapshot.database();
  const Directory& directory = snapshot.directory();
  DiskUse use{database.file_bytes(Table::Journal), database.file_bytes(Table::Current),
              database.file_bytes(Table::Base)};
  if (database.has_live_table()) use.live = database.file_bytes(Table::Live);
  use.other = std::max(directory.disk().size(directory.path()), use.total()) - use.total();
  return use;
}

}  // namespace

Result<StoreSummary> summarize(Snapshot& snapshot, const Progress& progress) {
  StoreSummary summary{snapshot.positions().floor, snapshot.positions().head};
  Engine engine({.store_id = snapshot.store_id()});
  ProgressCounter counter(progress, "objects read");
  SLUICE_TRY(snapshot.scan({}, snapshot.head(), [&](const ObjectPtr& object) {
    enter_as_a_server_would(engine, object);
    ++summary.objects[object->kind()];
    if (object->kind() == Kind::Unit) ++summary.units[phase_of(*object)];
    if (object->kind() == Kind::ClusterQueue) summary.cluster_queues.push_back(object);
    return counter.add();
  }));
  for (ObjectPtr& queue : summary.cluster_queues) queue = engine.with_live_status(queue);
  summary.disk_use = disk_use_of(snapshot);
  return summary;
}

}  // namespace sluice::storage
