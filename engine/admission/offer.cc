#include "engine/admission/offer.h"

#include <algorithm>

#include "engine/admission/backfill/passing.h"
#include "engine/admission/backfill/planner.h"
#include "engine/admission/size_filter.h"
#include "engine/admission/turns.h"

namespace sluice {
namespace {

Offer strict_offer(const Books& books, const TreeQueue& queue) {
  const WaitingUnit* head = head_of(books, queue);
  if (head == nullptr || status_of(*head->unit).hold) return {};
  Judgement judgement = judge({books, queue, *head->unit});
  if (judgement.verdict == Verdict::NoFit) return {};
  return {.entry = Entry{&queue, head->unit, std::move(judgement)}};
}

Offer backfill_offer(const Books& books, const TreeQueue& queue, Timestamp now,
                     const Budget& budget) {
  Planner& planner = Planner::of(queue);
  if (!planner.update(books, now, budget)) return {.unfinished = true};
  const Entry* head = planner.acting_head();
  if (head == nullptr) return passing_offer(books, queue, planner.plan(), budget);
  return head->queue == &queue ? Offer{*head} : Offer{};
}

// The first unit of the shape that can act.
Offer search_shape(const Books& books, const TreeQueue& queue, Shape& shape, const Budget& budget) {
  const std::uint64_t tree_version = queue.tree->version();
  if (shape.tree_version == tree_version && shape.by_order.is_ruled_out(shape.version)) return {};
  const SizeFilter filter(queue, books.settings(), shape.parts);
  shape.tree_version = tree_version;
  shape.version = filter.version();

  Offer offer;
  const auto might_act = [&](const SizeTree::Bound& units) { return filter.might_act(units); };
  const auto stops_at = [&](const SizeClass* size_class) {
    Judgement judgement = judge({books, queue, size_class->first()});
    if (!judgement.can_act()) return queue.arrival_counts() && size_class->units.size() > 1;
    offer.entry = Entry{&queue, &size_class->first(), std::move(judgement)};
    return true;
  };
  while (true) {
    const SizeTree::Finding finding =
        shape.by_order.first({shape.version, might_act, stops_at}, books.meter(), budget);
    if (offer.entry || finding.found == nullptr) {
      offer.unfinished = finding.unfinished;
      return offer;
    }
    SearchIndex::split_first(*finding.found);
  }
}

}  // namespace

std::optional<Indexes> indexes_of(const Books& books, const TreeQueue& queue,
                                  const Budget& budget) {
  Indexes indexes;
  if (queue.orders_by_usage) {
    books.meter().add(Work::Step, queue.book->local_queues.size());
    for (const auto& [key, local] : queue.book->local_queues) {
      if (!local->is_open || local->ready.units().empty()) continue;
      indexes.push_back({local->ready.index(), place_in_line(books, queue, *local, {}).usage});
    }
    std::ranges::stable_sort(indexes, {}, &IndexInLine::usage);
  } else if (queue.book->index) {
    indexes.push_back({queue.book->index.get()});
  }
  for (const IndexInLine& each : indexes) {
    if (!each.index->catch_up(books.meter(), budget)) return std::nullopt;
  }
  add_parts(books, queue, indexes);
  return indexes;
}

Offer offer_of(const Books& books, const TreeQueue& queue, Timestamp now, const Budget& budget) {
  if (queue.scope != nullptr) return backfill_offer(books, queue, now, budget);
  if (queue.is_strict()) return strict_offer(books, queue);
  const std::optional<Indexes> indexes = indexes_of(books, queue, budget);
  if (!indexes) return {.unfinished = true};
  Offer offer;
  LinePlace first;
  for (const auto& [index, usage] : *indexes) {
    if (offer.entry && usage > first.usage) break;
    books.meter().add(Work::Step, index->shapes().size());
    for (const auto& shape : index->shapes()) {
      if (shape->by_order.empty()) continue;
      if (offer.entry && first.order < shape->by_order.bound().order) continue;
      Offer found = search_shape(books, queue, *shape, budget);
      if (found.unfinished) return found;
      if (!found.entry) continue;
      const LinePlace place{usage, order_of(*found.entry->unit)};
      if (offer.entry && first < place) continue;
      offer = std::move(found);
      first = place;
    }
  }
  return offer;
}

}  // namespace sluice
