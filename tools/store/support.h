#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "storage/codec/json/value.h"
#include "storage/offline/incarnation.h"
#include "storage/offline/progress.h"
#include "storage/offline/read_only.h"
#include "tools/command/output.h"

// What the commands on a data directory share.
namespace sluice::store {

struct DataFlags {
  std::string data;
  Format format = Format::Table;
};

// Of a command that reads one directory and writes another.
struct CopyFlags {
  std::string data;
  std::string to;
  Format format = Format::Table;
};

Option data_option(std::string& directory);      // To read.
Option new_data_option(std::string& directory);  // To create.
Option at_option(storage::PointInTime& point);
Option report_option(Format& format);  // A few sentences, or JSON.

// Also says on stderr if the view ends early: beside a server, or at a torn write.
Result<storage::ReadOnlyStore> open_to_read(const std::string& directory);

// Shows progress on stderr, if that is a terminal, and erases it when destroyed. As a temporary it
// lasts for one call: `verify(snapshot, ProgressLine().callback())`.
class ProgressLine {
 public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine();

  storage::Progress callback();
  // For work that prints as it goes: none if that goes to the terminal too.
  storage::Progress callback_beside_output();

 private:
  std::chrono::steady_clock::time_point last_ = std::chrono::steady_clock::now();
  bool shown_ = false;
};

std::string format_size(std::uint64_t bytes);  // "1.5 MiB"

codec::Json json_count(std::uint64_t count);
codec::Json json_revision(Revision revision);
codec::Json json_lines(const std::vector<std::string>& lines);
void print_json(const codec::Json& document);

// The start of a report on a new store.
codec::Json to_json(const std::string& directory, const storage::Incarnation& store);
void print_incarnation(const std::string& directory, const storage::Incarnation& store);

// For a new store that has the state at `revision` and may lack later changes.
void warn_of_running_jobs(Revision revision);

}  // namespace sluice::store
