#include "engine/lifecycle/sweeps.h"

#include <algorithm>

namespace sluice {
namespace {

constexpr std::size_t passed_units_max = 32;

// The next unit that is finished, or that is not. After passing over many it returns any, which
// bounds the step and costs only a look.
const Object* next_unit_from(const Books& books, const Key& from, bool finished) {
  const Object* found = nullptr;
  std::size_t passed = 0;
  books.objects().scan(from, [&](const ObjectPtr& unit) {
    if (is_finished(*unit) == finished || ++passed == passed_units_max) found = unit.get();
    return found == nullptr;
  });
  books.meter().add(Work::Step, passed);
  return found;
}

}  // namespace

void Sweeps::add_kind(Kind kind) { sweeps_[{Set::Kind, {kind}}] = {.from = {kind}}; }

void Sweeps::add_finished() { sweeps_[{Set::Finished, {Kind::Unit}}] = {.from = {Kind::Unit}}; }

void Sweeps::add_namespace(const Text& ns) {
  for (const KindInfo& kind : all_kinds()) {
    if (kind.namespaced) sweeps_[{Set::Namespace, {kind.kind, ns}}] = {.from = {kind.kind, ns}};
  }
}

void Sweeps::add_object(const Key& key) { sweeps_[{Set::Object, key}] = {.from = key}; }

void Sweeps::add_local_queues(const ClusterQueueBook& queue) {
  if (queue.local_queues.empty()) return;
  sweeps_[{Set::LocalQueues, queue.key()}] = {.from = {Kind::LocalQueue}};
}

void Sweeps::add_ready(const LocalQueueBook& queue) {
  if (!queue.ready.units().empty()) sweeps_[{Set::Ready, queue.key}] = {};
}

void Sweeps::add_others(const LocalQueueBook& queue) {
  if (!queue.others.empty()) sweeps_[{Set::Others, queue.key}] = {};
}

void Sweeps::add_reserved(const ClusterQueueBook& queue) {
  if (!queue.reserved.empty()) sweeps_[{Set::Reserved, queue.key()}] = {};
}

bool Sweeps::has_units_of(const ClusterQueueBook& queue) const {
  return sweeps_.contains({Set::Reserved, queue.key()}) ||
         std::ranges::any_of(queue.local_queues, [&](const auto& local) {
           return sweeps_.contains({Set::Ready, local.first}) ||
                  sweeps_.contains({Set::Others, local.first});
         });
}

const Object* Sweeps::next(Books& books) {
  while (!sweeps_.empty()) {
    auto& [which, place] = *sweeps_.begin();
    if (const Object* object = next_in(books, which.first, which.second, place)) return object;
    sweeps_.erase(sweeps_.begin());
  }
  return nullptr;
}

const Object* Sweeps::next_in(Books& books, Set set, const Key& of, Place& place) {
  if (set == Set::Kind || set == Set::Finished || set == Set::Namespace) {
    const Object* object = of.kind == Kind::Unit && set != Set::Namespace
                               ? next_unit_from(books, place.from, set == Set::Finished)
                               : books.objects().first_from(place.from);
    if (object == nullptr || (set == Set::Namespace && object->key().ns != of.ns)) return nullptr;
    place.from = {of.kind, object->key().ns, object->key().name.str() + '\0'};
    return object;
  }
  if (set == Set::Object) {
    return std::exchange(place.from, {}) == of ? books.objects().find(of).get() : nullptr;
  }
  if (set == Set::LocalQueues) {
    const ClusterQueueBook* queue = books.forest().find_cluster_queue(of.name);
    if (queue == nullptr) return nullptr;
    const auto next = queue->local_queues.upper_bound(place.from);
    if (next == queue->local_queues.end()) return nullptr;
    place.from = next->first;
    return next->second->object.get();
  }
  const auto step = [&](const auto& units) {
    const auto at = units.upper_bound(place.after);
    if (at != units.end()) place.after = at->first;
    return at != units.end() ? &at->second : nullptr;
  };
  const auto unit_at = [](const Object* const* entry) { return entry ? *entry : nullptr; };
  if (set == Set::Reserved) {
    const ClusterQueueBook* queue = books.forest().find_cluster_queue(of.name);
    return queue != nullptr ? unit_at(step(queue->reserved)) : nullptr;
  }
  const LocalQueueBook* queue = books.forest().find_local_queue(of);
  if (queue == nullptr) return nullptr;
  if (set == Set::Others) return unit_at(step(queue->others));
  const WaitingUnit* waiting = step(queue->ready.units());
  return waiting != nullptr ? waiting->unit : nullptr;
}

}  // namespace sluice
