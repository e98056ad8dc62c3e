#include "engine/lifecycle/counters.h"

#include "engine/lifecycle/queue_status.h"

namespace sluice {

void Counters::touch(const Key& key) {
  Key& known = last_touched_[static_cast<std::size_t>(key.kind == Kind::LocalQueue)];
  if (known == key) return;
  known = key;
  Pace& pace = paces_[key];
  if (!std::exchange(pace.is_due, true)) due_.emplace(pace.not_before, key);
}

std::optional<Instant> Counters::next() const {
  if (due_.empty()) return std::nullopt;
  return due_.begin()->first;
}

bool Counters::store_one(Draft& draft) {
  if (next().value_or(Instant::max()) > draft.now().steady) return false;
  const Key key = due_.extract(due_.begin()).value().second;
  last_touched_ = {};
  Books& books = draft.books();
  books.meter().add(Work::Judgement);
  const ObjectPtr object = books.objects().find(key);
  if (!object) {
    paces_.erase(key);
    return true;
  }
  paces_[key].is_due = false;
  Object next = *object;
  next.status = live_status(*object, books, draft.now().wall);
  if (next.status == object->status) return true;
  draft.update(*object, std::move(next), Cause::Counters);
  paces_[key].not_before = draft.now().steady + std::chrono::seconds(1);

  // A cohort's share follows the usage of the queues below it.
  if (key.kind == Kind::ClusterQueue && books.settings().fair_sharing) {
    const TreeQueue& queue = books.forest().in_tree(*books.forest().find_cluster_queue(key.name));
    for (const QuotaNode* node = queue.node->parent; node != nullptr; node = node->parent) {
      touch({Kind::Cohort, {}, node->name});
    }
  }
  return true;
}

}  // namespace sluice
