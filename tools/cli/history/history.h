#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "engine/model/limits.h"
#include "tools/cli/names.h"
#include "tools/cli/source.h"
#include "tools/command/output.h"

// An object's changes, from a server or from a data directory.
namespace sluice::cli {

using HistoryReader = std::function<Result<api::HistoryPage>(const api::History&)>;
HistoryReader history_reader(Source& source);

// At most `limit` changes, oldest first. Each has its previous version, if that is kept.
Result<api::HistoryPage> newest_history(const HistoryReader& read, const Key& key,
                                        std::size_t limit, bool with_counters = false);

struct HistoryOptions {
  Targets target;
  std::size_t limit = limits::page_objects_max;
  bool with_counters = false;
  Format format = Format::Table;
};

std::vector<Option> history_options(HistoryOptions& options);

Result<> print_history(const HistoryReader& read, const Key& key, const HistoryOptions& options);

}  // namespace sluice::cli
