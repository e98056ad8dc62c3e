#include "engine/admission/line.h"

#include <queue>

#include "engine/admission/consumption.h"
#include "engine/admission/size_filter.h"

namespace sluice {
namespace {

class ShapeProbe final : public SizeTree::Probe {
 public:
  ShapeProbe(const Books& books, const TreeQueue& queue, const Backlog& backlog, const Shape& shape)
      : books_(books), queue_(queue), backlog_(backlog), filter_(queue, books.settings(), shape) {}

  bool might_act(std::span<const Amount> sizes, QueueOrder order) override {
    return filter_.might_act(sizes, order);
  }

  bool acts(QueueOrder order) override {
    const Object& unit = *backlog_.entries().at(order).unit;
    last_.emplace(Entry{&queue_, &unit, judge({books_, queue_, unit})});
    return last_->judgement.can_act();
  }

  bool ignores_arrival() const override {
    return queue_.spec->preemption.within_cluster_queue !=
           PreemptionPolicy::LowerOrNewerEqualPriority;
  }

  std::optional<Entry> take_last() { return std::move(last_); }

 private:
  const Books& books_;
  const TreeQueue& queue_;
  const Backlog& backlog_;
  SizeFilter filter_;
  std::optional<Entry> last_;
};

Offer strict_offer(const Books& books, const TreeQueue& queue) {
  const Object* head = head_of(books, queue);
  if (head == nullptr || status_of(*head).hold) return {};
  Judgement judgement = judge({books, queue, *head});
  if (judgement.verdict == Verdict::NoFit) return {};
  return {.entry = Entry{&queue, head, std::move(judgement)}};
}

const Object& unit_in(const Backlog::Entry& entry) { return *entry.unit; }
const Object& unit_in(const Object* unit) { return *unit; }

// The first unit of the map that is behind `after`, or null.
template <class Map>
const Object* next_behind(const Map& units, QueueOrder after) {
  const auto at = units.upper_bound(after);
  return at != units.end() ? &unit_in(at->second) : nullptr;
}

}  // namespace

LinePlace place_in_line(const Books& books, const TreeQueue& queue, const LocalQueueBook& local,
                        QueueOrder order) {
  if (!queue.orders_by_usage) return {0, order};
  return {weighted_usage(local, *books.settings().admission_fair_sharing), order};
}

std::size_t count_ahead(const Books& books, const TreeQueue& queue, const LocalQueueBook& local,
                        LinePlace place) {
  const double usage = place_in_line(books, queue, local, {}).usage;
  if (usage != place.usage) return usage < place.usage ? local.queued : 0;
  return local.ready.count_before(place.order) +
         std::distance(local.backing_off.begin(), local.backing_off.lower_bound(place.order));
}

const Object* head_of(const Books& books, const TreeQueue& queue) {
  const Object* head = nullptr;
  LinePlace first;
  for (const LocalQueueBook* local : queue.open_queues) {
    if (local->ready.entries().empty()) continue;
    const auto& [order, entry] = *local->ready.entries().begin();
    const LinePlace place = place_in_line(books, queue, *local, order);
    if (head == nullptr || place < first) {
      head = entry.unit;
      first = place;
    }
  }
  return head;
}

Offer offer_of(const Books& books, const TreeQueue& queue, Budget& budget) {
  if (queue.spec->queueing_strategy == QueueingStrategy::StrictFIFO) {
    return strict_offer(books, queue);
  }
  Offer offer;
  LinePlace first;
  for (const LocalQueueBook* local : queue.open_queues) {
    for (const auto& shape : local->ready.shapes()) {
      if (shape->units.is_ruled_out(queue.tree->epoch())) continue;
      ShapeProbe probe(books, queue, local->ready, *shape);
      const SizeTree::Finding finding = shape->units.first(probe, queue.tree->epoch(), budget);
      if (finding.unfinished) return {.unfinished = true};
      if (!finding.order) continue;
      const LinePlace place = place_in_line(books, queue, *local, *finding.order);
      if (!offer.entry || place < first) {
        offer.entry = probe.take_last();
        first = place;
      }
    }
  }
  return offer;
}

Rank rank_of(const Entry& entry) {
  return {entry.judgement.assignment.level, order_of(*entry.unit)};
}

bool might_outrank(const Books& books, const TreeQueue& queue, Rank rival) {
  for (const LocalQueueBook* local : queue.open_queues) {
    for (const auto& shape : local->ready.shapes()) {
      if (shape->units.is_ruled_out(queue.tree->epoch())) continue;
      const SizeFilter filter(queue, books.settings(), *shape);
      const auto might_win = [&](std::span<const Amount> sizes, QueueOrder order) {
        return Rank{0, order} < rival && Rank{filter.level_min(sizes, order), order} < rival &&
               filter.might_act(sizes, order);
      };
      if (shape->units.might_have(might_win, queue.tree->epoch())) return true;
    }
  }
  return false;
}

void visit_line(const Books& books, const TreeQueue& queue,
                const std::function<bool(const Object&)>& visit) {
  struct Next {
    LinePlace place;
    const Object* unit;
    const LocalQueueBook* local;

    bool operator<(const Next& other) const { return place > other.place; }
  };
  std::priority_queue<Next> heads;
  const auto push = [&](const Object* unit, const LocalQueueBook* local, double usage) {
    if (unit != nullptr) heads.push({{usage, order_of(*unit)}, unit, local});
  };
  for (const auto& [key, local] : queue.book->local_queues) {
    if (!local->is_running()) continue;
    const double usage = place_in_line(books, queue, *local, {}).usage;
    push(next_behind(local->ready.entries(), {}), local, usage);
    push(next_behind(local->backing_off, {}), local, usage);
  }
  while (!heads.empty() && visit(*heads.top().unit)) {
    const Next done = heads.top();
    heads.pop();
    push(is_ready(*done.unit) ? next_behind(done.local->ready.entries(), done.place.order)
                              : next_behind(done.local->backing_off, done.place.order),
         done.local, done.place.usage);
  }
}

}  // namespace sluice
