#pragma once

#include <functional>
#include <string>
#include <vector>

#include "storage/offline/progress.h"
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

inline constexpr std::size_t check_bytes_max = 60 * limits::mib;

// Checks every checksum, that no commit is missing, that each change follows its object's previous
// one, that `base` plus the journal equals `current` byte for byte, that `live` agrees, and the
// digests of the usage totals. It needs about `memory_bytes`, however large the store, and
// takes longer with less.
Result<> check_tables(Snapshot& snapshot, Findings& findings, const Progress& progress,
                      std::size_t memory_bytes = check_bytes_max);

// Visits each object at the head. One that cannot be decoded is a finding, and the scan goes on.
Result<> scan_decodable_objects(Snapshot& snapshot, Findings& findings,
                                const std::function<Result<>(const ObjectPtr&)>& visit);

}  // namespace sluice::storage
