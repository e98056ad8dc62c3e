#pragma once

#include <functional>
#include <iosfwd>
#include <string>
#include <string_view>
#include <vector>

#include "storage/offline/progress.h"
#include "storage/snapshot.h"

// A state as JSON Lines: a header, a line for each object and each hour of usage, and an end line.
// docs/storage.md describes them.
namespace sluice::storage {

// Streams the state at a revision. `write` gets one line at a time, with its end.
Result<> write_export(Snapshot& snapshot, Revision at,
                      const std::function<void(std::string_view)>& write,
                      const Progress& progress = {});

bool starts_export(std::string_view first_line);

struct Export {
  Revision revision{};
  std::vector<Object> objects;
  UsageRows hours;
};

// `first_line` has been read from `rest` already. Errors start with the name and the line.
Result<Export> read_export(std::string_view name, std::string_view first_line, std::istream& rest,
                           const Progress& progress = {});

}  // namespace sluice::storage
