#pragma once

#include <absl/container/btree_map.h>
#include <absl/container/btree_set.h>

#include <optional>
#include <utility>
#include <vector>

#include "engine/books/budget.h"
#include "engine/books/objects.h"

namespace sluice {

// Which units wait for which. It follows from the statuses of those that wait, so whatever a crash
// has cut short is found again.
class Dependencies {
 public:
  struct Wait {
    Key dependent;
    std::size_t place = 0;  // In its StartRule::after.
    ObjectPtr dependency;   // Null if it has been deleted.
  };

  explicit Dependencies(const Objects& objects) : objects_(objects) {}

  // For a unit that has just been put. Either version may be null.
  void update(const Key& key, const Object* before, const Object* after, WorkMeter& meter);

  bool is_awaited(const Key& unit) const;
  bool has_waits() const { return !waits_.empty(); }

  // A wait is decided once its dependency has finished or gone, and lasts until the dependent's
  // status says so.
  bool has_decided() const { return !decided_.empty(); }
  Wait first_decided() const;
  std::vector<Key> decided() const;  // The dependencies of such waits.

  // The dependencies that `unit` awaits and `other` does not, as places in the former's list.
  // Either may be null.
  static std::vector<std::size_t> awaited_only_by(const Object* unit, const Object* other);

 private:
  using Name = std::pair<Text, Text>;
  struct Dependent {
    Text name;
    std::size_t place = 0;
  };
  // By the dependency's name and the dependent's creation.
  using Waits = absl::btree_map<std::pair<Name, Revision>, Dependent>;

  Waits::const_iterator first_wait_for(const Name& name) const;
  ObjectPtr dependency_of(Waits::const_iterator wait) const;
  void review(const Name& name);

  const Objects& objects_;
  Waits waits_;
  absl::btree_set<Name> decided_;  // Those whose first wait is.
};

}  // namespace sluice
