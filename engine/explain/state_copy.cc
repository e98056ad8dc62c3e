#include "engine/explain/state_copy.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "engine/explain/wording.h"

namespace sluice::explain {
namespace {

// Any tree may refer to these, and they are few.
constexpr Kind shared_kinds[] = {Kind::Settings,       Kind::PriorityClass,
                                 Kind::ResourceFlavor, Kind::WorkloadPriorityClass,
                                 Kind::AdmissionCheck, Kind::Cohort};

Tail tail_of(const Backlog& line, QueueOrder first, std::size_t count) {
  Tail tail{first, count};
  const SearchIndex* index = line.index();
  if (index == nullptr || !index->is_current() || !index->parts().empty()) {
    tail.parts.emplace_back();  // It stands for any unit.
    return tail;
  }
  for (const auto& shape : index->shapes()) {
    if (shape->by_order.empty()) continue;
    const std::span<const Amount> least = shape->by_order.bound().sizes;
    tail.parts.push_back(
        {shape->parts, {least.begin(), least.end()}, shape->by_order.bound().time});
  }
  return tail;
}

class StateCopier {
 public:
  StateCopier(const Live& live, const Effort& effort)
      : books_(live.books),
        forest_(live.books.forest()),
        effort_(effort),
        state_copy_{.stored_count = live.books.live_count(),
                    .head = live.head,
                    .options = live.options,
                    .is_at_rest = live.is_at_rest,
                    .lacks_dependents = live.books.dependencies().has_waits()} {}

  void add_subject(const Object& subject) {
    const Key& key = subject.key();
    const Object* stored = books_.objects().find(key).get();
    singles_.insert(key);
    if (!key.ns.empty()) singles_.insert({Kind::Namespace, {}, key.ns});
    if (key.kind == Kind::Unit) {
      for (const Object* version : {stored, &subject}) {
        if (version == nullptr) continue;
        add_local_queue(forest_.find_local_queue(local_queue_of(*version)));
        add_cluster_queue(books_.cluster_queue_of(*version));
      }
    } else if (std::holds_alternative<PriorityClassSpec>(subject.definition->spec) ||
               key.kind == Kind::Settings) {
      add_everything();
    } else if (key.kind == Kind::ClusterQueue) {
      add_cluster_queue(forest_.find_cluster_queue(key.name));
      add_cohort(subject.spec_as<ClusterQueueSpec>().cohort_name);
    } else if (key.kind == Kind::Cohort) {
      add_cohort(key.name);
      add_cohort(subject.spec_as<CohortSpec>().parent_name);
    } else if (Forest::reconfigures(nullptr, &subject)) {
      if (key.kind == Kind::LocalQueue) add_local_queue(forest_.find_local_queue(key));
      for (ClusterQueueBook* queue : forest_.queues_using(stored, &subject)) {
        add_cluster_queue(queue);
      }
    }
  }

  Result<StateCopy> finish() {
    const Box<PodsReadySettings>& wait = books_.settings().wait_for_pods_ready;
    if (wait && wait->block_admission) add_everything();  // Any unit's pods hold up every tree.
    singles_.insert({Kind::Namespace, {}, default_namespace});
    for (const Kind kind : shared_kinds) others_ += books_.objects().count(kind);
    // Copying a queue's units may bring in further queues.
    for (std::size_t i = 0; i < cluster_queues_.size() && has_room(); ++i) {
      copy_members(*cluster_queues_[i]);
    }
    if (!has_room()) {
      return fail(Code::TooLarge,
                  fmt::format("the cohort trees concerned have more than {} queues and running "
                              "units, which is all that a forecast copies{}",
                              effort_.others_max, hint_at_more(effort_)));
    }
    copy_lines();
    for (const Kind kind : shared_kinds) {
      books_.objects().scan({kind}, [&](const ObjectPtr& object) {
        singles_.insert(object->key());
        return true;
      });
    }
    for (const Key& key : singles_) copy_single(key);
    return std::move(state_copy_);
  }

 private:
  bool has_room() const { return others_ <= effort_.others_max; }

  void add_everything() {
    if (std::exchange(has_everything_, true)) return;
    for (const auto& [key, local] : forest_.local_queues()) add_local_queue(&local);
    for (const auto& [name, queue] : forest_.cluster_queues()) {
      add_cluster_queue(forest_.find_cluster_queue(name));
    }
  }

  void add_cohort(const Text& name) {
    if (name.empty() || !cohorts_.insert(name).second) return;
    const Object cohort = make_object({Kind::Cohort, {}, name});
    const Object* stored = books_.objects().find(cohort.key()).get();
    for (const Key& root : forest_.roots_affected(stored, &cohort)) {
      if (const CohortTree* tree = forest_.find_tree(root)) {
        add_cluster_queue(tree->queues().front().book);
      }
    }
  }

  void add_cluster_queue(ClusterQueueBook* book) {
    if (book == nullptr || !has_room() || seen_.contains(book)) return;
    for (const TreeQueue& member : forest_.in_tree(*book).tree->queues()) {
      seen_.insert(member.book);
      cluster_queues_.push_back(member.book);
      others_ += 1 + member.book->reserved.size() + member.book->holds.size();
    }
  }

  void add_local_queue(const LocalQueueBook* book) {
    if (book == nullptr || !has_room() || !seen_.insert(book).second) return;
    local_queues_.push_back(book);
    others_ += 1 + book->backing_off.size();
    singles_.insert(book->key);
    singles_.insert({Kind::Namespace, {}, book->key.ns});
    add_cluster_queue(book->cluster_queue);
  }

  void copy(const Object& unit) {
    state_copy_.objects.push_back(books_.objects().find(unit.key()));
  }

  void copy_members(const ClusterQueueBook& queue) {
    singles_.insert(queue.key());
    for (const auto& [key, local] : queue.local_queues) add_local_queue(local);
    for (const auto& [taken_at, unit] : queue.holds) singles_.insert(unit->key());
    for (const auto& [order, unit] : queue.reserved) {
      copy(*unit);
      const Key local = local_queue_of(*unit);
      if (!queue.local_queues.contains(local)) add_local_queue(forest_.find_local_queue(local));
    }
  }

  // Short lines are copied whole, and the long ones share the rest.
  void copy_lines() {
    std::ranges::stable_sort(
        local_queues_, {}, [](const LocalQueueBook* local) { return local->ready.units().size(); });
    std::size_t left = effort_.waiting_max;
    for (std::size_t i = 0; i < local_queues_.size(); ++i) {
      const LocalQueueBook& local = *local_queues_[i];
      for (const auto& [order, waiting] : local.backing_off) copy(*waiting.unit);
      const WaitingUnits& line = local.ready.units();
      const std::size_t share = std::max<std::size_t>(1, left / (local_queues_.size() - i));
      const std::size_t taken = std::min(line.size(), share);
      left -= std::min(left, taken);
      auto at = line.begin();
      for (std::size_t n = 0; n < taken; ++n, ++at) copy(*at->second.unit);
      if (at == line.end()) continue;
      state_copy_.tails[local.key] = tail_of(local.ready, at->first, line.size() - taken);
    }
  }

  // One that has been copied already is merely put again.
  void copy_single(const Key& key) {
    ObjectPtr object = books_.objects().find(key);
    if (!object) return;
    const bool serves_others = key.kind == Kind::Namespace || key.kind == Kind::ResourceFlavor ||
                               key.kind == Kind::AdmissionCheck;
    if (serves_others && object->metadata().deletion_time) {
      // What keeps it from going may lie outside the copy.
      Object kept = *object;
      kept.definition.edit().metadata.finalizers.push_back("sluice/copy");
      object = std::make_shared<const Object>(std::move(kept));
    }
    state_copy_.objects.push_back(std::move(object));
  }

  Books& books_;
  Forest& forest_;
  const Effort& effort_;
  StateCopy state_copy_;
  std::vector<ClusterQueueBook*> cluster_queues_;
  std::vector<const LocalQueueBook*> local_queues_;
  std::set<const void*> seen_;  // Never iterated.
  std::set<Text> cohorts_;
  std::set<Key> singles_;
  std::size_t others_ = 0;
  bool has_everything_ = false;
};

}  // namespace

Result<StateCopy> copy_state(const Live& live, std::span<const Object> subjects,
                             const Effort& effort) {
  StateCopier copier(live, effort);
  for (const Object& subject : subjects) copier.add_subject(subject);
  return copier.finish();
}

}  // namespace sluice::explain
