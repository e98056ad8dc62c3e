#pragma once

#include <deque>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "tools/manifests/job.h"

// What the unit of a pod group keeps of the documents that it was made from.
namespace sluice::manifests {

struct GroupRecord {
  ObjectPtr unit;
  Text group_name;
  std::optional<Job> group;
  std::vector<Job> jobs;

  bool is_finished() const;
  bool is_open() const;
  bool has_group() const { return group.has_value(); }
  bool has_group_as(const Job& other) const;
};

// The stored units that some jobs and pod groups bear on.
class StoredGroups {
 public:
  explicit StoredGroups(const Options& options) : options_(options) {}

  Result<> load(std::span<const Job> jobs);

  const std::vector<GroupRecord>& records() const { return records_; }  // Oldest first.
  ObjectPtr unit(const Text& ns, const Text& name) const;               // Null if there is none.

 private:
  void read_record(const ObjectPtr& unit);

  const Options& options_;
  std::map<Key, ObjectPtr> units_;
  std::vector<GroupRecord> records_;
  File old_warnings_;  // Their warnings were given when they were applied.
  std::deque<Source> sources_;
};

// Adds the record, and the label that finds it, to a unit's metadata. `queue`, if set, overrides
// the documents' own from now on.
void record_group(codec::Json& metadata, const Text& group_name, const Job* group,
                  std::span<const Job* const> jobs, const Text& queue);

// The other gates are those of `stored` if there is one, since gates cannot be added.
void set_group_gate(codec::Json& metadata, const Object* stored, bool is_gated);
bool waits_for_group(const Object& unit);

bool is_of_group_alone(const Object& unit);
bool is_of_job(const Object& unit);

}  // namespace sluice::manifests
