#pragma once

#include <map>
#include <string>

#include "storage/journal.h"
#include "storage/object_records.h"

namespace sluice::storage {

// The net effect of consecutive commits: what must be written to a table to bring it from their
// start to their end. Records are copied as they are, and never decoded.
class Fold {
 public:
  struct Folded : ObjectRecords {
    bool created = false;  // By these commits, so the table has no row for it yet.
  };
  using Objects = std::map<std::string, Folded, std::less<>>;

  // What becomes of an object that is both created and deleted here.
  enum class ShortLived : std::uint8_t { Keep, Forget };

  explicit Fold(const JournalPosition& start, ShortLived short_lived = ShortLived::Keep)
      : end_(start), short_lived_(short_lived) {}

  const JournalPosition& end() const { return end_; }
  const Objects& objects() const { return objects_; }
  const UsageRows& usage() const { return usage_; }

  // Requires the commit after end().
  Result<> add(const JournalEntry& entry);
  // Adds whole commits until end() is at or after `revision`.
  Result<> extend(Journal& journal, Revision revision);

 private:
  JournalPosition end_;
  ShortLived short_lived_;
  Objects objects_;
  UsageRows usage_;
};

}  // namespace sluice::storage
