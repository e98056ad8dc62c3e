#include "storage/offline/incarnation.h"

#include <algorithm>

#include "storage/random_uid.h"
#include "storage/store_builder.h"

namespace sluice::storage {

Revision incarnation_start(Revision head, Timestamp now) {
  // No store makes a change every microsecond, so its revisions never catch up with the clock.
  const auto microseconds = std::max<std::int64_t>(now.time_since_epoch().count(), 1);
  return std::max(head, Revision{static_cast<std::uint64_t>(microseconds - 1)});
}

Result<Incarnation> finish_incarnation(StoreBuilder& builder, Revision head, Timestamp now,
                                       Uid id) {
  if (id == Uid{}) id = random_uid();
  SLUICE_TRY(builder.finish({id}, {.revision = head, .time = now}));
  return Incarnation{id, head, builder.object_count()};
}

}  // namespace sluice::storage
