#include "engine/admission/line.h"

#include <queue>

#include "engine/admission/consumption.h"
#include "engine/admission/size_filter.h"

namespace sluice {
namespace {

struct Place {
  double usage = 0;  // Of the local queue, under admission fair sharing.
  QueueOrder order;

  auto operator<=>(const Place&) const = default;
};

Place place_in_line(const Books& books, const TreeQueue& queue, const LocalQueueBook& local,
                    QueueOrder order) {
  if (!queue.orders_by_usage) return {0, order};
  return {weighted_usage(local, *books.settings().admission_fair_sharing), order};
}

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

// The first queued unit of the map that is behind `after`, or null.
template <class Map>
const Object* next_queued(const Map& units, QueueOrder after) {
  for (auto at = units.upper_bound(after); at != units.end(); ++at) {
    if (is_queued(unit_in(at->second))) return &unit_in(at->second);
  }
  return nullptr;
}

}  // namespace

const Object* head_of(const Books& books, const TreeQueue& queue) {
  const Object* head = nullptr;
  Place first;
  for (const LocalQueueBook* local : queue.open_queues) {
    if (local->ready.entries().empty()) continue;
    const auto& [order, entry] = *local->ready.entries().begin();
    const Place place = place_in_line(books, queue, *local, order);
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
  Place first;
  for (const LocalQueueBook* local : queue.open_queues) {
    for (const auto& shape : local->ready.shapes()) {
      if (shape->units.is_ruled_out(queue.tree->epoch())) continue;
      ShapeProbe probe(books, queue, local->ready, *shape);
      const SizeTree::Finding finding = shape->units.first(probe, queue.tree->epoch(), budget);
      if (finding.unfinished) return {.unfinished = true};
      if (!finding.order) continue;
      const Place place = place_in_line(books, queue, *local, *finding.order);
      if (!offer.entry || place < first) {
        offer.entry = probe.take_last();
        first = place;
      }
    }
  }
  return offer;
}

void visit_line(const Books& books, const TreeQueue& queue,
                const std::function<bool(const Object&)>& visit) {
  struct Next {
    Place place;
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
    push(next_queued(local->ready.entries(), {}), local, usage);
    if (local->queued > std::ssize(local->ready.entries())) {
      push(next_queued(local->others, {}), local, usage);
    }
  }
  while (!heads.empty() && visit(*heads.top().unit)) {
    const Next done = heads.top();
    heads.pop();
    push(is_ready(*done.unit) ? next_queued(done.local->ready.entries(), done.place.order)
                              : next_queued(done.local->others, done.place.order),
         done.local, done.place.usage);
  }
}

}  // namespace sluice
