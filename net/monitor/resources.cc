#include "net/monitor/resources.h"

#include <unistd.h>

#include <ctime>
#include <filesystem>
#include <fstream>

namespace sluice::monitor {

std::optional<DiskFigures> measure_disk(const std::string& directory) {
  namespace fs = std::filesystem;
  std::error_code error;
  const fs::space_info space = fs::space(directory, error);
  if (error) return std::nullopt;
  DiskFigures disk{.size_bytes = space.capacity, .available_bytes = space.available};
  // The root of a volume has a lost+found that only root may read.
  fs::recursive_directory_iterator entry(directory, fs::directory_options::skip_permission_denied,
                                         error);
  for (; !error && entry != end(entry); entry.increment(error)) {
    std::error_code no_file;  // A directory, or deleted just now.
    const std::uintmax_t bytes = entry->file_size(no_file);
    if (!no_file) disk.store_bytes += bytes;
  }
  return disk;
}

void write_disk_metrics(const DiskFigures& disk, Exposition& out) {
  out.add_family({"sluice_store_bytes", "gauge", "The files in the data directory."},
                 disk.store_bytes);
  out.add_family({"sluice_disk_size_bytes", "gauge", "The data directory's file system."},
                 disk.size_bytes);
  out.add_family({"sluice_disk_available_bytes", "gauge", "What the server can still use of it."},
                 disk.available_bytes);
}

void write_process_metrics(Timestamp started, Exposition& out) {
  out.add_family({"process_start_time_seconds", "gauge", "When the server started, in Unix time."},
                 service::to_seconds(started.time_since_epoch()));
  out.add_family({"process_cpu_seconds_total", "counter", "Processor time of all threads."},
                 static_cast<double>(std::clock()) / CLOCKS_PER_SEC);
  std::int64_t virtual_pages = 0;
  std::int64_t resident_pages = 0;
  if (std::ifstream("/proc/self/statm") >> virtual_pages >> resident_pages) {
    out.add_family({"process_resident_memory_bytes", "gauge", "Memory in use."},
                   resident_pages * sysconf(_SC_PAGESIZE));
  }
}

}  // namespace sluice::monitor
