#pragma once

#include <string>
#include <vector>

#include "storage/db/directory.h"
#include "storage/offline/progress.h"

namespace sluice::storage {

// `live` follows from the other tables, so it is not salvaged.
inline constexpr std::uint32_t salvaged_format = 1;

// Builds a database in `scratch` from whatever can be read of a damaged one's files, without its
// manifest. The journal may have gaps, and a table of objects lacks every file that is not whole.
// Returns one line for each damaged file.
Result<std::vector<std::string>> salvage_files(const Directory& damaged, const Directory& scratch,
                                               const Progress& progress);

}  // namespace sluice::storage
