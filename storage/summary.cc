#include "storage/summary.h"

#include "engine/engine.h"
#include "storage/snapshot_parts.h"

namespace sluice::storage {

Result<Summary> summarize(Snapshot& snapshot, const Progress& progress) {
  Summary summary{snapshot.parts().floor, snapshot.parts().head};
  Engine engine({.store_id = snapshot.parts().id});
  Tally tally(progress, "objects read");
  SLUICE_TRY(snapshot.scan({}, snapshot.head(), [&](const ObjectPtr& object) {
    engine.put({.object = object});
    ++summary.objects[object->kind()];
    if (object->kind() == Kind::Unit) ++summary.units[phase_of(*object)];
    if (object->kind() == Kind::ClusterQueue) summary.cluster_queues.push_back(object);
    return tally.add();
  }));
  for (ObjectPtr& queue : summary.cluster_queues) queue = engine.with_live_status(queue);
  return summary;
}

}  // namespace sluice::storage
