#include "storage/offline/read_only.h"

#include "storage/offline/generations.h"
#include "storage/startup_check.h"

namespace sluice::storage {

Result<ReadOnlyStore> open_read_only(const std::string& directory, std::shared_ptr<Disk> disk) {
  const auto newest = newest_store_in(Directory(directory, std::move(disk)));
  SLUICE_TRY(newest);
  const Directory& store = *newest;
  const auto with_advice = [&](const Error& error) { return store.with_advice(error); };
  const auto identity = store.identity().map_error(with_advice);
  SLUICE_TRY(identity);

  bool in_use = store.in_use();
  auto checked = (in_use ? check_running_store : check_stopped_store)(store, *identity);
  if (!in_use && store.in_use()) {
    in_use = true;  // A server has started meanwhile.
    checked = check_running_store(store, *identity);
  }
  if (!checked) return tl::unexpected(with_advice(checked.error()));
  return ReadOnlyStore{std::move(checked->snapshot), identity->format,

                       identity->backup, in_use, checked->torn_log.value_or(LogFault{}).file};
}

}  // namespace sluice::storage
