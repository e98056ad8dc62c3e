#include "engine/explain/answers.h"

#include <fmt/core.h>

#include "engine/admission/line.h"
#include "engine/explain/backfill.h"
#include "engine/explain/cause.h"
#include "engine/explain/estimate.h"
#include "engine/explain/remedies.h"
#include "engine/explain/what_if.h"
#include "engine/explain/wording.h"
#include "engine/model/reasons.h"

namespace sluice::explain {
namespace {

// Each costs a walk over running units. A queue rarely has more that are short.
constexpr std::size_t flavors_with_holders_max = 8;

Box<LinePosition> position_of(const Inquiry& inquiry, Books& books, const Object& unit) {
  const LocalQueueBook* local = books.forest().find_local_queue(local_queue_of(unit));
  if (!is_queued(unit) || !local->is_running() || !local->cluster_queue->object) return {};
  const TreeQueue& queue = books.forest().in_tree(*local->cluster_queue);
  if (queue.book->owners.rules.half_life) return {};  // Turns change it with each start and end.
  const LinePlace place = place_in_line(books, queue, *local, order_of(unit));
  LinePosition position;
  for (const auto& [key, other] : queue.book->local_queues) {
    if (!other->is_running()) continue;
    const auto ahead = static_cast<std::int64_t>(count_ahead(books, queue, *other, place));
    position.in_cluster_queue += ahead;
    if (other == local) position.in_local_queue = ahead;
    position.waiting += other->queued;
  }
  const auto listed = std::min<std::size_t>(position.in_cluster_queue, units_listed_max);
  for (const PlacedUnit& other : page_of_line(books, queue, nullptr, 0, listed)) {
    position.ahead.push_back(summarize(inquiry, books, *other.unit));
  }
  return position;
}

Explanation explanation_of(const Live& live, const Inquiry& inquiry, const Object& unit,
                           const Diagnosis& diagnosis) {
  Books& books = live.books;
  ClusterQueueBook* const book = books.cluster_queue_of(unit);
  Explanation told{.unit = unit.key(),
                   .revision = live.head,
                   .time = inquiry.now.wall,
                   .phase = phase_of(unit),
                   .reason = diagnosis.reason,
                   .message = diagnosis.cause,
                   .local_queue = spec_of(unit).queue_name,
                   .cluster_queue = book != nullptr ? book->name : Text(),
                   .priority = priority_of(unit),
                   .position = position_of(inquiry, books, unit),
                   .victim_count = std::ssize(diagnosis.victims),
                   .plan = diagnosis.plan};
  for (const std::string& note : diagnosis.notes) told.notes.push_back(note);
  std::size_t with_holders = 0;
  for (const Choice& choice : diagnosis.choices) {
    for (const FlavorStanding& standing : choice.flavors) {
      FlavorStanding& flavor = told.flavors.push_back(standing);
      if (!is_short(flavor) || ++with_holders > flavors_with_holders_max) continue;
      add_holders(inquiry, books, {books, books.forest().in_tree(*book), unit}, flavor);
    }
  }
  for (const Object* victim : diagnosis.victims) {
    if (told.victims.size() == units_listed_max) break;
    told.victims.push_back(summarize(inquiry, books, *victim));
  }
  for (const CheckState& check : status_of(unit).admission_checks) {
    if (check.state != CheckVerdict::Ready && !is_finished(unit)) told.checks.push_back(check);
  }
  return told;
}

template <class T>
Deferred<T> already(T answer) {
  return [answer = std::move(answer)] { return answer; };
}

}  // namespace

Result<Deferred<Explanation>> explain(const Live& live, const Key& unit, const Inquiry& inquiry) {
  if (unit.kind != Kind::Unit) return fail(Code::Invalid, "only a unit can be explained");
  const ObjectPtr object = live.books.objects().find(unit);
  if (!object) return not_found(unit);
  Diagnosis diagnosis = diagnose(inquiry, live.books, *object);
  Explanation told = explanation_of(live, inquiry, *object, diagnosis);
  if (told.phase == Phase::Admitted || told.phase == Phase::Finished) return already(told);

  if (diagnosis.needs_help) {
    told.start = StartEstimate{.unknown = diagnosis.reason == reason::waiting_for_dependencies
                                              ? "it depends on when other units succeed"
                                              : "no passing of time removes the cause"};
    if (!diagnosis.may_be_remedied) return already(told);
  }
  Result<StateCopy> state_copy = copy_state(live, {object.get(), 1}, inquiry.effort);
  if (!state_copy) {
    if (diagnosis.may_be_remedied) told.remedies_unknown = state_copy.error().message;
    if (!told.start) told.start = StartEstimate{.unknown = state_copy.error().message};
    return already(told);
  }
  return
      [inquiry, told, state_copy = std::move(*state_copy), choices = std::move(diagnosis.choices),
       time_limit = diagnosis.time_limit, seeks_remedies = diagnosis.may_be_remedied]() mutable {
        ScratchEngine scratch(state_copy, inquiry);
        const ObjectPtr& settled = scratch.books().objects().find(told.unit);
        if (seeks_remedies && scratch.doubt() != ScratchEngine::Doubt::None) {
          told.remedies_unknown = scratch.why_unknown(scratch.doubt());
        } else if (seeks_remedies && settled && is_ready(*settled) && !status_of(*settled).hold) {
          add_remedies(scratch, choices, time_limit, inquiry.effort.work_max, told);
        }
        if (!told.start) told.start = estimate_start(inquiry, scratch, told.unit);
        return told;
      };
}

Result<Deferred<Estimates>> estimate(const Live& live, const Key& queue, const Inquiry& inquiry) {
  if (queue.kind != Kind::LocalQueue && queue.kind != Kind::ClusterQueue) {
    return fail(Code::Invalid, "only a local queue or a cluster queue has estimates");
  }
  const ObjectPtr object = live.books.objects().find(queue);
  if (!object) return not_found(queue);
  Estimates told{.revision = live.head, .time = inquiry.now.wall};
  Forest& forest = live.books.forest();
  ClusterQueueBook& book = queue.kind == Kind::LocalQueue
                               ? *forest.find_local_queue(queue)->cluster_queue
                               : *forest.find_cluster_queue(queue.name);
  told.plans = plans_in(inquiry, live.books, *forest.in_tree(book).tree);
  Result<StateCopy> state_copy = copy_state(live, {object.get(), 1}, inquiry.effort);
  if (!state_copy) {
    if (queue.kind == Kind::LocalQueue) told.local_queues = {queue};
    told.unknown = state_copy.error().message;
    return already(told);
  }
  return [inquiry, told, state_copy = std::move(*state_copy)]() mutable {
    for (const ObjectPtr& copied : state_copy.objects) {
      const Key& key = copied->key();
      if (key.kind == Kind::LocalQueue && may_name(inquiry, key)) told.local_queues.push_back(key);
    }
    ScratchEngine scratch(state_copy, inquiry);
    estimate_starts(inquiry, scratch, told);
    return told;
  };
}

Result<Deferred<Consequences>> what_if(const Live& live, std::vector<Transaction> files,
                                       const Inquiry& inquiry) {
  std::vector<Object> subjects;
  std::map<Key, const Object*> dependencies;
  for (const Transaction& file : files) {
    for (const Operation& operation : file.operations) {
      Object& subject = subjects.emplace_back(make_object(operation.key));
      if (const auto* create = std::get_if<op::Create>(&operation.action)) {
        subject.definition = create->definition;
      } else if (const auto* apply = std::get_if<op::Apply>(&operation.action)) {
        subject.definition = apply->definition;
      } else if (operation.key.kind != Kind::Unit ||
                 !std::holds_alternative<op::Delete>(operation.action)) {
        return fail(Code::Invalid, "a what-if can create or apply objects, and delete units");
      }
      for (const Text& name : other_units_named_by(operation)) {
        const ObjectPtr& named = live.books.objects().find({Kind::Unit, operation.key.ns, name});
        if (named) dependencies[named->key()] = named.get();
      }
    }
  }
  if (subjects.size() > limits::transaction_operations_max) {
    return fail(Code::TooLarge, fmt::format("the files have {} objects; the limit is {}",
                                            subjects.size(), limits::transaction_operations_max));
  }
  for (const auto& [key, dependency] : dependencies) subjects.push_back(*dependency);
  Result<StateCopy> state_copy = copy_state(live, subjects, inquiry.effort);
  if (!state_copy)
    return already(Consequences{.revision = live.head, .unknown = state_copy.error().message});
  return [inquiry, files = std::move(files), state_copy = std::move(*state_copy)] {
    ScratchEngine scratch(state_copy, inquiry);
    return apply_files(inquiry, scratch, files);
  };
}

}  // namespace sluice::explain
