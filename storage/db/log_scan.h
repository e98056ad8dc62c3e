#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "storage/db/directory.h"

// Reads RocksDB's write-ahead log by itself. RocksDB gives up on a block at its first bad byte, and
// takes some damage for the end of the file, so it cannot tell a torn write from lost commits.
namespace sluice::storage {

struct LogFault {
  std::string file;
  std::size_t offset = 0;  // The end of the last whole record before it.
  bool torn = true;        // No record starts after it, here or in a later log.
};

std::string describe(const LogFault& fault);

// Visits every whole record of every log in order, those after damage included. Returns the first
// fault. Zeros after a log's last record are not a fault.
Result<std::optional<LogFault>> scan_logs(
    const Directory& directory, const std::function<void(std::string_view record)>& visit = {});

// The same for the manifest, which has a log's form.
Result<std::optional<LogFault>> scan_manifest(const Directory& directory);

Result<std::vector<std::string>> list_logs(const Directory& directory);  // Their paths.

// Keeps a copy of a torn log, whose path it returns, and cuts the log at the fault.
Result<std::string> heal_log(const Directory& directory, const LogFault& fault);

}  // namespace sluice::storage
