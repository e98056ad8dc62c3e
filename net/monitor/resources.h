#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "net/monitor/exposition/exposition.h"

// What the server takes of its machine.
namespace sluice::monitor {

struct DiskFigures {
  std::uint64_t store_bytes = 0;  // Of the files in the data directory.
  std::uint64_t size_bytes = 0;   // These two are of its file system.
  std::uint64_t available_bytes = 0;
};

// It blocks on the disk. Empty if there is no such directory.
std::optional<DiskFigures> measure_disk(const std::string& directory);

void write_disk_metrics(const DiskFigures& disk, Exposition& out);
void write_process_metrics(Timestamp started, Exposition& out);

}  // namespace sluice::monitor
