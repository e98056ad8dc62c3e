#include "engine/explain/unit_search.h"

#include <algorithm>
#include <functional>
#include <queue>

#include "engine/books/books.h"

namespace sluice {
namespace {

constexpr std::size_t step_visits_max = 4096;

// The units of several maps that come after a place, in one order.
class MergedUnits {
 public:
  struct Entry {
    QueueOrder order;
    const Object* unit = nullptr;
    std::size_t source = 0;

    bool operator>(const Entry& other) const { return order > other.order; }
  };

  explicit MergedUnits(QueueOrder after) : after_(after) {}

  template <class Map>
  void add(const Map& units) {
    auto at = units.upper_bound(after_);
    if (at == units.end()) return;
    sources_.emplace_back([this, &units, at, source = sources_.size()]() mutable {
      if (at == units.end()) return;
      heads_.push({at->first, unit_in(at->second), source});
      ++at;
    });
    sources_.back()();
  }

  bool empty() const { return heads_.empty(); }
  std::size_t source_count() const { return sources_.size(); }
  Entry take() {
    const Entry first = heads_.top();
    heads_.pop();
    sources_[first.source]();
    return first;
  }

 private:
  static const Object* unit_in(const Object* unit) { return unit; }
  static const Object* unit_in(const WaitingUnit& waiting) { return waiting.unit; }

  QueueOrder after_;
  std::vector<std::function<void()>> sources_;  // Each adds its next unit to the heads.
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> heads_;
};

bool is_searched(const LocalQueueBook& queue, const UnitSearch& search) {
  return search.covers(queue.key.ns) &&
         (search.local_queue.empty() || search.local_queue == queue.key.name) &&
         (search.cluster_queue.empty() ||
          (queue.cluster_queue != nullptr && queue.cluster_queue->name == search.cluster_queue));
}

void add_reserving(const Forest& forest, const UnitSearch& search, MergedUnits& merged) {
  if (!search.takes(Phase::Reserved) && !search.takes(Phase::Admitted) &&
      !search.takes(Phase::Evicting)) {
    return;
  }
  for (const auto& [name, queue] : forest.cluster_queues()) {
    if (search.cluster_queue.empty() || search.cluster_queue == name) merged.add(queue.reserved);
  }
}

void add_unreserved(const Forest& forest, const UnitSearch& search, MergedUnits& merged) {
  if (!search.takes(Phase::Pending) && !search.takes(Phase::Inactive)) return;
  for (const auto& [key, queue] : forest.local_queues()) {
    if (!is_searched(queue, search)) continue;
    if (search.takes(Phase::Pending)) merged.add(queue.ready.units());
    if (std::ssize(queue.others) > queue.counts.reserving) merged.add(queue.others);
  }
}

}  // namespace

SearchStep search_step(const Books& books, const UnitSearch& search) {
  const Forest& forest = books.forest();
  const SearchGroup group = search.after.group;
  MergedUnits merged({search.after.priority, search.after.position});
  if (group == SearchGroup::Reserving) add_reserving(forest, search, merged);
  if (group == SearchGroup::Waiting) add_unreserved(forest, search, merged);

  SearchStep step{.reached = search.after};
  // With many queues, more is done in a step, so that merging them anew is not most of the work.
  for (std::size_t left = step_visits_max + merged.source_count(); !merged.empty(); --left) {
    if (left == 0 || step.units.size() == search.limit) return step;
    const MergedUnits::Entry entry = merged.take();
    step.reached.priority = entry.order.priority;
    step.reached.position = entry.order.position;
    if (search.takes(*entry.unit) && search_place_of(*entry.unit).group == group) {
      step.units.push_back(books.objects().find(entry.unit->key()));
    }
  }
  if (group == SearchGroup::Reserving) {
    step.reached = {SearchGroup::Waiting};
    return step;
  }
  if (group == SearchGroup::Waiting) step.reached = {SearchGroup::Finished};
  if (search.cluster_queue.empty()) return step;
  for (const auto& [key, queue] : forest.local_queues()) {
    if (is_searched(queue, search)) step.local_queues.push_back(key);
  }
  return step;
}

SearchPlace search_place_of(const Object& unit) {
  if (const std::optional<Timestamp> end = finished_at(status_of(unit))) {
    return {.group = SearchGroup::Finished, .finished = *end, .unit = unit.key()};
  }
  const QueueOrder order = order_of(unit);
  return {is_reserved(unit) ? SearchGroup::Reserving : SearchGroup::Waiting, order.priority,
          order.position};
}

}  // namespace sluice
