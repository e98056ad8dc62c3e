#pragma once

#include <absl/container/btree_map.h>

#include <map>
#include <memory>
#include <vector>

#include "engine/books/demand.h"
#include "engine/books/owners.h"
#include "engine/books/size_tree.h"
#include "engine/books/threshold_map.h"

namespace sluice {

class Backlog;
struct Shape;

struct WaitingUnit {
  const Object* unit = nullptr;
  SizeClass* size_class = nullptr;  // Null while it is in no index.
};

struct TimedUnit {
  QueueOrder rank;
  Duration time{};  // As it declares it.
  const WaitingUnit* waiting = nullptr;
};

// Waiting units that differ only in when they arrived and how long they run, so that one is judged
// for all.
struct SizeClass {
  using Traits = absl::InlinedVector<std::int64_t, 8>;  // Its sizes, and then all else that counts.

  Shape* shape = nullptr;  // Null for the units that no search is to find.
  const Traits* traits = nullptr;
  absl::btree_map<QueueOrder, WaitingUnit*> units;
  ThresholdMap<TimedUnit> by_time;  // The same units, if the index is for backfill.

  const Object& first() const { return *units.begin()->second->unit; }
  SizeTree::Bound bound() const;
};

// A pod set without its amounts.
struct ShapePart {
  Box<Placement> placement;
  std::vector<Text> resources;
};

// Waiting units whose pod sets name the same resources and may run on the same nodes. Their sizes
// are those of each pod set's resources in turn, at the fewest pods that the unit accepts.
struct Shape {
  std::vector<ShapePart> parts;  // Empty in the shape that takes whatever has none of its own.
  std::size_t size_count = 0;
  std::map<SizeClass::Traits, SizeClass> classes;
  SizeTree by_order;
  // The version under which it was last searched, and the cohort tree's version at that time.
  std::uint64_t version = 0;
  std::uint64_t tree_version = 0;
};

// The ready units among which a cluster queue looks for one that can act: those of all its open
// local queues or, if it orders these by usage, those of one.
class SearchIndex {
 public:
  enum class Filing : std::uint8_t {
    BySize,
    BySizeAndTime,  // For backfill.
    EachApart,      // The same where a judgement depends on the arrival: no class has two units.
  };

  using Parts = std::map<Party, std::unique_ptr<SearchIndex>>;

  SearchIndex(ResourceSettings settings, Filing filing, OwnerRules rules = {})
      : settings_(std::move(settings)), filing_(filing), rules_(std::move(rules)) {}
  SearchIndex(const SearchIndex&) = delete;
  SearchIndex& operator=(const SearchIndex&) = delete;

  const ResourceSettings& settings() const { return settings_; }
  Filing filing() const { return filing_; }
  const OwnerRules& rules() const { return rules_; }

  void add(WaitingUnit& waiting);
  static void remove(WaitingUnit& waiting);
  // Gives the first unit a class of its own, for when its judgement says nothing of the others.
  // Requires Filing::BySize.
  static void split_first(SizeClass& size_class);
  // Whether two versions of a unit would be in the same place of the same class.
  static bool files_alike(const Object& before, const Object& after);

  // Lets backlogs move their units in or out. False if the budget runs out first.
  bool catch_up(WorkMeter& meter, const Budget& budget);
  bool is_current() const { return moving_.empty(); }

  // These require that it is current. A unit that has a party is in that party's part, and the
  // other two know nothing of it. A part may be empty.
  const Parts& parts() const { return parts_; }
  const SizeClass* first() const;  // That of the first unit, or null.
  const std::vector<std::unique_ptr<Shape>>& shapes() const { return shapes_; }

 private:
  friend class Backlog;

  void add_here(WaitingUnit& waiting);
  static void add_to(Shape& shape, SizeClass::Traits traits, WaitingUnit& waiting, Filing filing);
  Shape& shape_for(const Demand& demand);

  ResourceSettings settings_;
  Filing filing_;
  OwnerRules rules_;
  Parts parts_;
  std::vector<std::unique_ptr<Shape>> shapes_;
  SizeClass unsearched_;  // Holders, and units that cannot fit whatever the quota.
  std::vector<Backlog*> moving_;
};

}  // namespace sluice
