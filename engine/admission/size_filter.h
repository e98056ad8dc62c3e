#pragma once

#include <span>

#include "engine/books/books.h"

namespace sluice {

// A quick test of sizes against one queue's quota that errs on the side of hope. A search asks it
// about many units, so it looks up the shape's flavors once. It lasts while usage stays the same.
class SizeFilter {
 public:
  SizeFilter(const TreeQueue& queue, const Settings& settings, const Shape& shape);

  // False only if no unit of the shape, with at least these sizes and at or behind `order`, could
  // fit or find victims.
  bool might_act(std::span<const Amount> sizes, QueueOrder order) const;
  // Likewise, no such unit would borrow at a level below this one.
  int level_min(std::span<const Amount> sizes, QueueOrder order) const;

 private:
  struct Source {
    const Cell* cell = nullptr;
    Amount unused = 0;
  };
  struct Request {
    std::size_t size = 0;  // Its position among the sizes.
    Source source;
  };
  using FlavorRequests = absl::InlinedVector<Request, 3>;
  // A pod set's requests in one resource group, for each eligible flavor.
  using Choice = absl::InlinedVector<FlavorRequests, 2>;
  // Pod sets that each fit alone may still be too much together, however they are spread.
  struct Total {
    std::vector<std::size_t> sizes;
    std::vector<Source> sources;
  };

  void add_choices(const Shape::Part& part, std::size_t first_size);
  void add_totals(const Shape& shape);
  bool might_have_victims(QueueOrder order) const;
  Load ceiling_with_victims(const Cell& cell, QueueOrder order, Amount enough) const;
  Load right_to_reclaim(const Cell& cell, Load freeable_at_home) const;

  const TreeQueue& queue_;
  const Settings& settings_;
  absl::InlinedVector<std::size_t, 2> uncovered_;  // Sizes that must be zero.
  absl::InlinedVector<Choice, 2> choices_;
  std::map<Text, Total> totals_;
};

}  // namespace sluice
