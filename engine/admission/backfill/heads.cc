#include "engine/admission/backfill/heads.h"

#include <algorithm>

#include "engine/admission/backfill/flavor_options.h"
#include "engine/admission/backfill/plan.h"
#include "engine/admission/offer.h"
#include "engine/admission/size_filter.h"

namespace sluice {

std::optional<Heads::Head> Heads::first(const Books& books, const Budget& budget) {
  follow_outside();
  // What has changed meanwhile waits in the scope, where no queue is listed twice.
  while (!to_list_.empty() || !scope_.changed.empty()) {
    if (to_list_.empty()) to_list_ = scope_.changed.take();
    if (!list(books, *to_list_.back(), budget)) return std::nullopt;
    to_list_.pop_back();
    if (!to_list_.empty() && budget.is_spent()) return std::nullopt;
  }

  Head head;
  const auto would_win = [&](QueueOrder order) {
    return head.waiting == nullptr || order < order_of(*head.waiting->unit);
  };
  bool has_searched = false;
  for (const auto& [earliest, node] : by_earliest_) {
    if (!would_win(earliest)) break;
    tree_.meter().add(Work::Step);
    const TreeQueue& queue = tree_.queue_at(node);
    Line& line = lines_.at(node);
    if (line.version != version_) {
      if (std::exchange(has_searched, true) && budget.is_spent()) return std::nullopt;
      if (!search(books, queue, line, budget)) return std::nullopt;
    }
    if (line.head != nullptr && would_win(order_of(*line.head->unit))) head = {&queue, line.head};
  }
  return head;
}

void Heads::follow_outside() {
  if (version_ != 0 && scope_.root->parent == nullptr) return;
  tree_.meter().add(Work::Step, scope_.root->cells.size());
  std::vector<Load> room;
  for (const Cell& cell : scope_.root->cells) room.push_back(room_in(scope_, cell, std::nullopt));
  if (version_ != 0 && room == room_) return;
  room_ = std::move(room);
  version_ = tree_.unused_version();
}

bool Heads::list(const Books& books, const TreeQueue& queue, const Budget& budget) {
  tree_.meter().add(Work::Visit);
  Line& line = lines_[queue.node->index];
  if (line.earliest) by_earliest_.erase({*line.earliest, queue.node->index});
  line = {};
  if (!queue.takes_part()) return true;
  const std::optional<Indexes> indexes = indexes_of(books, queue, budget);
  if (!indexes) return false;

  if (scope_.root->parent == nullptr) {
    // Nothing outside can change it.
    if (!search(books, queue, line, budget)) return false;
    if (line.head != nullptr) line.earliest = order_of(*line.head->unit);
  } else {
    for (const IndexInLine& each : *indexes) {
      const SizeClass* first = each.index->first();
      if (first == nullptr) continue;
      const QueueOrder order = first->units.begin()->first;
      line.earliest = std::min(line.earliest.value_or(order), order);
    }
  }
  if (line.earliest) by_earliest_.insert({*line.earliest, queue.node->index});
  return true;
}

bool Heads::search(const Books& books, const TreeQueue& queue, Line& line,
                   const Budget& budget) const {
  const std::optional<Indexes> indexes = indexes_of(books, queue, budget);
  if (!indexes) return false;
  line.head = nullptr;
  LinePlace first;
  const auto could_fit = [&](const SizeClass* size_class) {
    return !FlavorOptions({books, queue, size_class->first()}).empty();
  };
  for (const IndexInLine& each : *indexes) {
    tree_.meter().add(Work::Step, each.index->shapes().size());
    for (const auto& shape : each.index->shapes()) {
      if (shape->by_order.is_ruled_out(version_)) continue;
      if (line.head != nullptr && first < LinePlace{each.usage, shape->by_order.bound().order}) {
        continue;
      }
      const SizeFilter filter(queue, books.settings(), shape->parts);
      const auto might_fit = [&](const SizeTree::Bound& units) {
        return filter.might_be_planned(units);
      };
      const SizeTree::Finding finding =
          shape->by_order.first({version_, might_fit, could_fit}, tree_.meter(), budget);
      if (finding.unfinished) return false;
      if (finding.found == nullptr) continue;
      const LinePlace place{each.usage, finding.found->units.begin()->first};
      if (line.head != nullptr && first < place) continue;
      line.head = finding.found->units.begin()->second;
      first = place;
    }
  }
  line.version = version_;
  return true;
}

}  // namespace sluice
