#pragma once

#include <cstdint>

#include "engine/model/key.h"
#include "engine/model/time.h"

namespace sluice::storage {

// A place in the journal: the end of a commit. It is stored as it lies in memory.
struct JournalPosition {
  Revision revision{};
  std::uint64_t commits = 0;  // These three count from the start of the incarnation.
  std::uint64_t bytes = 0;
  std::uint64_t record_bytes = 0;  // Before compression.
  std::uint64_t digest = 0;        // The sum of digest_of() over the objects that exist here.
  Timestamp time;                  // Of the commit's last transaction.
  std::uint64_t usage_digest = 0;  // The same sum over the hourly rows of usage totals.

  bool operator==(const JournalPosition&) const = default;
};

// What one version of an object adds to a digest. The sum over all objects changes if any of them
// is missing or out of date.
inline std::uint64_t digest_of(Revision version) {
  // SplitMix64's finalizer. It maps zero to zero, so that "no version" adds nothing.
  std::uint64_t mixed = number(version);
  mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9;
  mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111eb;
  return mixed ^ (mixed >> 31);
}

}  // namespace sluice::storage
