#pragma once

#include <map>
#include <optional>
#include <vector>

#include "engine/books/books.h"

namespace sluice {

// The holds of one tree, kept so that a round looks at few of them.
class Holders {
 public:
  struct Lapsed {
    std::vector<const Object*> units;  // The next whose holds must end, oldest first.
    bool unfinished = false;           // The budget ran out first.
  };
  struct Served {
    const Object* unit = nullptr;
    Admission admission;
  };

  explicit Holders(CohortTree& tree);

  Lapsed find_lapsed(const Books& books, const Budget& budget);
  // The oldest holder that fits beside the charged units and the older holds. Requires that none
  // has lapsed.
  std::optional<Served> first_that_fits(const Books& books);

 private:
  class Scan;

  // What holders ask for, without their queues where those make no difference. A cell is the first
  // on the way up that has a limit.
  struct Size {
    using Amounts = std::vector<std::pair<const Cell*, Amount>>;
    Amounts held;
    std::vector<std::vector<Amounts>> choices;  // Of each pod set and group, for each flavor.
    auto operator<=>(const Size&) const = default;
  };
  using BySize = std::map<Size, absl::btree_set<HoldId>>;

  struct Holder {
    const TreeQueue* queue = nullptr;
    const Object* unit = nullptr;
    Needs needs;
    BySize::iterator size;
  };

  static Size size_of(const Books& books, const Holder& holder);
  void add(const Books& books, const HoldId& id, const Object& unit);
  void remove(const HoldId& id);
  std::vector<const Object*> without_room() const;

  CohortTree& tree_;
  std::map<HoldId, Holder> by_age_;
  BySize by_size_;
  std::map<std::size_t, absl::btree_map<HoldId, Need>> by_pair_;
  std::uint64_t none_fits_at_ = 0;  // A version of the tree.
};

}  // namespace sluice
