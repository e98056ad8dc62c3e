#include "engine/explain/scratch_engine.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "engine/admission/backfill/planner.h"
#include "engine/admission/devices.h"
#include "engine/admission/size_filter.h"
#include "engine/explain/wording.h"
#include "engine/lifecycle/operations.h"

namespace sluice::explain {
namespace {

constexpr std::size_t slice_changes = 16;

// In the units of Effort::work_max.
constexpr std::int64_t change_work = 3;
constexpr std::int64_t reconfiguration_work = 20;  // And more for each queue of the tree.

void skip_reasons(Agenda& agenda) {
  for (auto& [root, tree] : agenda.trees) {
    tree.next_to_review.reset();
    tree.sweeps_to_explain = {};
  }
}

ObjectPtr with_endless_lease(const ObjectPtr& object) {
  if (object->kind() != Kind::Unit || !status_of(*object).claim) return object;
  Object renewed = *object;
  renewed.edit_status<UnitStatus>().claim.edit().lease = endless_lease;
  return std::make_shared<const Object>(std::move(renewed));
}

// Whether it could move a unit forward in its line, or change what the unit asks for or lacks.
bool rewrites_waiting_units(const Change& change) {
  const Spec& spec = change.object->definition->spec;
  if (change.key().kind == Kind::Settings || std::holds_alternative<PriorityClassSpec>(spec)) {
    return true;
  }
  if (change.key().kind != Kind::ClusterQueue || !change.previous) return false;
  const auto& checks = change.previous->spec_as<ClusterQueueSpec>().admission_checks_strategy;
  return checks && checks != std::get<ClusterQueueSpec>(spec).admission_checks_strategy;
}

}  // namespace

ScratchEngine::ScratchEngine(const StateCopy& state_copy, const Inquiry& inquiry)
    : state_copy_(state_copy),
      effort_(inquiry.effort),
      caller_(inquiry.caller),
      options_(state_copy.options),
      now_(inquiry.now),
      head_(state_copy.head),
      watcher_([this](const CohortTree& tree) { watch_round(tree); }) {
  for (const ObjectPtr& object : state_copy.objects) {
    books_.put(object->key(), with_endless_lease(object));
  }
  options_.objects_max -=
      std::min(options_.objects_max, state_copy.stored_count - books_.live_count());
  agenda_.note_everything(books_);
  // Loading is bounded by the copy. What has been seen to rest needs no second opinion.
  allow(effort_.work_max + std::ssize(state_copy.objects) * change_work);
  if (state_copy.is_at_rest) skip_reasons(agenda_);
  heeds_tails_ = !state_copy.is_at_rest;
  settle();
  heeds_tails_ = true;
  allow(effort_.work_max);
}

Result<> ScratchEngine::apply(std::span<const Operation> operations) {
  if (doubt_ != Doubt::None) return {};
  Draft draft(books_, head_, now_);
  for (const Operation& operation : operations) {
    // Only its owner may claim a command.
    const ObjectPtr& stored = books_.objects().find(operation.key);
    const Author author(stored ? stored->metadata().owner : caller_);
    Written written = perform(draft, options_, author, operation);
    if (written) continue;
    std::ranges::move(draft.changes(), std::back_inserter(log_));
    written.error().operation = static_cast<std::uint32_t>(&operation - operations.data());
    if (!written.error().subject) written.error().subject = operation.key;
    return tl::unexpected(std::move(written.error()));
  }
  if (Result<> checked = check_device_quota(books_, operations); !checked) {
    std::ranges::move(draft.changes(), std::back_inserter(log_));
    return checked;
  }
  if (!state_copy_.tails.empty() && std::ranges::any_of(draft.changes(), rewrites_waiting_units)) {
    raise(Doubt::Tail);
  }
  if (!draft.changes().empty() && draft.changes().front().key().kind != Kind::Unit) {
    work_left_ -= reconfiguration_work + 10 * std::ssize(books_.forest().cluster_queues());
  }
  run(draft, 0);
  if (in_trial_) {
    skip_reasons(agenda_);
    for (auto& [root, tree] : agenda_.trees) tree.sweeps_to_reconcile = {};
  }
  settle();
  return {};
}

std::optional<Timestamp> ScratchEngine::next_timer() const {
  const std::optional<Instant> due = timers_.next();
  if (!due || timers_.is_lease_next(*due)) return std::nullopt;
  return now_.wall + (*due - now_.steady);
}

void ScratchEngine::pass_to(Timestamp time) {
  now_ = {time, now_.steady + (time - now_.wall)};
  work_left_ -= change_work;
  settle();
}

void ScratchEngine::run(Draft& draft, std::size_t changes_max) {
  const std::int64_t before = books_.meter().total();
  Cascade cascade(draft, agenda_, timers_, changes_max);
  cascade.watch_rounds(watcher_);
  cascade.leave_dependencies();
  changes_max == 0 ? cascade.follow_request() : cascade.catch_up();
  charge_since(before);
  std::ranges::move(draft.changes(), std::back_inserter(log_));
}

void ScratchEngine::charge_since(std::int64_t meter_total) {
  const std::int64_t spent = books_.meter().total() - meter_total;
  work_left_ -= 1 + spent * change_work / WorkMeter::amount(Work::Change, 1);
}

void ScratchEngine::settle() {
  const auto is_timer_due = [&] {
    return !in_trial_ && timers_.next().value_or(Instant::max()) <= now_.steady;
  };
  while (doubt_ == Doubt::None && (agenda_.has_work() || is_timer_due())) {
    if (!has_work_left()) return raise(Doubt::Work);
    Draft draft(books_, head_, now_);
    run(draft, slice_changes);
  }
}

void ScratchEngine::watch_round(const CohortTree& tree) {
  for (const auto& [key, tail] : state_copy_.tails) {
    const LocalQueueBook* local = books_.forest().find_local_queue(key);
    if (doubt_ != Doubt::None || local == nullptr || local->cluster_queue == nullptr) continue;
    const TreeQueue* queue = local->cluster_queue->in_tree;
    if (queue == nullptr || queue->tree != &tree || !queue->takes_part()) continue;
    if (local->is_open && could_tail_act(*queue, *local, tail)) {
      raise(has_work_left() ? Doubt::Tail : Doubt::Work);
    }
  }
}

// Whether the queue's offer in the coming round might be a unit of the tail.
bool ScratchEngine::could_tail_act(const TreeQueue& queue, const LocalQueueBook& local,
                                   const Tail& tail) {
  const auto is_ahead = [&](const Object& unit) {
    if (queue.book->owners.rules.half_life) return false;  // The tail may have any owner.
    const LocalQueueBook& own = *books_.forest().find_local_queue(local_queue_of(unit));
    return place_in_line(books_, queue, own, order_of(unit)) <=
           place_in_line(books_, queue, local, tail.first);
  };
  // At rest none can act. But one may have the plan, without which others would.
  if (!heeds_tails_ && queue.scope == nullptr) return false;
  if (queue.is_strict()) {
    const WaitingUnit* head = head_of(books_, queue);
    return head == nullptr || !is_ahead(*head->unit);
  }
  const Budget budget(books_.meter(), std::max<std::int64_t>(work_left_, 0) / change_work);
  const Plan* plan = nullptr;
  if (queue.scope != nullptr) {
    // A unit of the tail might be the scope's head, and so decide for all of its queues.
    Planner& planner = Planner::of(queue);
    if (!planner.update(books_, now_.wall, budget)) {
      work_left_ = 0;
      return true;
    }
    const Heads::Head& head = planner.head();
    if (head.waiting == nullptr) return true;
    const Object& first = *head.waiting->unit;
    if (head.queue == &queue ? !is_ahead(first)
                             : queue.orders_by_usage || order_of(first) > tail.first) {
      return true;
    }
    plan = planner.plan();
    if (plan == nullptr || !heeds_tails_) return false;
  }
  const auto might_act = [&](const Tail::Part& part) {
    return SizeFilter(queue, books_.settings(), part.shape, plan)
        .might_act({tail.first, part.least, part.least_time});
  };
  if (std::ranges::none_of(tail.parts, might_act)) return false;
  if (plan != nullptr && queue.scope->is_shortest_first) return true;
  const Offer offer = offer_of(books_, queue, now_.wall, budget);
  if (offer.unfinished) work_left_ = 0;
  return !offer.entry || !is_ahead(*offer.entry->unit);
}

void ScratchEngine::raise(Doubt doubt) {
  doubt_ = doubt;
  certain_until_ = head_;
}

std::vector<Change> ScratchEngine::take_changes() {
  if (doubt_ != Doubt::None) {
    std::erase_if(log_, [&](const Change& change) { return change.revision() > certain_until_; });
  }
  return std::exchange(log_, {});
}

std::string ScratchEngine::why_unknown(Doubt doubt) const {
  const std::string_view hint = hint_at_more(effort_);
  if (doubt == Doubt::Work)
    return fmt::format("it takes more steps than a forecast allows{}", hint);
  return fmt::format("it may depend on waiting units beyond the {} that a forecast copies{}",
                     effort_.waiting_max, hint);
}

void ScratchEngine::allow(std::int64_t work) { work_left_ = work; }

ScratchEngine::Trial::Trial(ScratchEngine& scratch)
    : of_(scratch),
      start_(scratch.log_.size()),
      head_(scratch.head_),
      awaiting_pods_(scratch.agenda_.awaiting_pods) {
  of_.in_trial_ = true;
  of_.timers_.freeze(true);
}

ScratchEngine::Trial::~Trial() {
  Agenda& agenda = of_.agenda_ = {};
  for (; of_.log_.size() > start_; of_.log_.pop_back()) {
    const Change& change = of_.log_.back();
    of_.books_.put(change.key(), change.previous);
    --of_.work_left_;
    // Putting a unit back makes the books forget that its minimum run time is over.
    if (change.key().kind == Kind::Unit && change.previous && is_admitted(*change.previous)) {
      agenda.to_reconcile.push_back(change.key());
    }
  }
  of_.head_ = head_;
  Draft draft(of_.books_, of_.head_, of_.now_);
  of_.run(draft, 0);
  agenda.trees.clear();
  agenda.awaiting_pods = std::move(awaiting_pods_);
  of_.timers_.freeze(false);
  of_.in_trial_ = false;
  of_.doubt_ = Doubt::None;
}

}  // namespace sluice::explain
