#pragma once

#include <functional>
#include <memory>

#include "storage/db/disk.h"

namespace sluice::storage {

// The files of `disk`, for a copy that is written beside a store in use. Its databases flush and
// compact on a thread of their own, so that a slow target does not hold up those of the store.
//
// `go_on` is asked, from any thread, before a file is opened. False fails that, which also ends the
// long calls of RocksDB that nothing else interrupts.
std::shared_ptr<Disk> background_disk(std::shared_ptr<Disk> disk, std::function<bool()> go_on);

}  // namespace sluice::storage
