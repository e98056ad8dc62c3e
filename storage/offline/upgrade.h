#pragma once

#include "storage/store.h"

namespace sluice::storage {

// Opens a store for a server. One of an older format is first copied to the newest, with its id and
// its history. The copy takes its place only once it is verified; until then the store is as it
// was, whatever happens. Io if the disk has no room for both.
Result<std::unique_ptr<Store>> open_upgraded(const StoreOptions& options);

}  // namespace sluice::storage
