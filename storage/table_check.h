#pragma once

#include <string>
#include <vector>

#include "storage/progress.h"
#include "storage/snapshot.h"

namespace sluice::storage {

// One line for each fault. Past a limit they are only counted.
class Findings {
 public:
  void add(std::string finding);
  // Notes damage and returns success; any other error is passed on.
  Result<> note(Result<> checked);

  std::vector<std::string> lines() const;
  bool empty() const { return lines_.empty(); }

 private:
  std::vector<std::string> lines_;
  std::size_t left_out_ = 0;
};

// Checks every checksum, that no commit is missing, that each change goes on from its object's
// last, and that `base` and the journal add up to `current`, byte for byte, and so do the usage
// totals by their digests. It decodes no object, and needs about 60 bytes of memory for each.
Result<> check_tables(Snapshot& snapshot, Findings& findings, const Progress& progress);

}  // namespace sluice::storage
