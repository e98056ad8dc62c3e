#pragma once

#include "storage/db/directory.h"

namespace sluice::test {

// Turns a store that nothing has open into one of format 1, which lacks only the table `live`.
Result<> turn_into_format_1(const storage::Directory& store);

}  // namespace sluice::test
