#include "engine/lifecycle/operations.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/lifecycle/apply.h"
#include "engine/lifecycle/attempts.h"
#include "engine/lifecycle/deletion.h"
#include "engine/lifecycle/queue_status.h"
#include "engine/lifecycle/start_rules.h"
#include "engine/lifecycle/transitions.h"
#include "engine/model/limits.h"
#include "engine/model/reasons.h"
#include "engine/model/syntax.h"
#include "engine/validation/validation.h"

namespace sluice {
namespace {

Result<> check(const Precondition& expected, const Object& object) {
  const auto conflict = [&](std::string_view what) {
    return fail(Code::Conflict, fmt::format("{} {}", to_string(object.key()), what));
  };
  if (expected.uid && *expected.uid != object.metadata().uid) {
    return conflict(fmt::format("has uid {}, not {}", to_string(object.metadata().uid),
                                to_string(*expected.uid)));
  }
  const Revision oldest = has_counters(object.kind()) ? object.edited_at : object.revision;
  if (expected.revision && (*expected.revision < oldest || *expected.revision > object.revision)) {
    return conflict(fmt::format("has been modified: it is at revision {}, not {}",
                                number(object.revision), number(*expected.revision)));
  }
  if (!expected.epoch) return {};
  if (object.kind() != Kind::Unit) return conflict("has no epoch");
  const UnitStatus& status = status_of(object);
  if (*expected.epoch != status.epoch) {
    return conflict(
        fmt::format("is at epoch {}, not {}", number(status.epoch), number(*expected.epoch)));
  }
  // A late write is refused from the moment of the release, not only once the epoch has moved on.
  if (!status.admission && !status.claim && !is_finished(object)) {
    return conflict(fmt::format("has been released since epoch {}", number(status.epoch)));
  }
  return {};
}

// A queue of that reserved unit which is held, and so hands out nothing.
std::optional<Key> held_queue_of(const Books& books, const Object& unit) {
  const LocalQueueBook& local = *books.forest().find_local_queue(local_queue_of(unit));
  if (local.object && local.spec().stop_policy != StopPolicy::None) return local.key;
  const ClusterQueueBook& cluster =
      *books.forest().find_cluster_queue(status_of(unit).admission->cluster_queue);
  if (cluster.object && cluster.spec().stop_policy != StopPolicy::None) return cluster.key();
  return std::nullopt;
}

// Visits the units that `author` could take from the queue, in order, until `visit` returns false.
template <class Visit>
void each_claimable(const LocalQueueBook& queue, const Author& author, Visit visit) {
  if (!author.claims_only_own()) {
    for (const auto& [order, unit] : queue.claimable) {
      if (!visit(*unit)) return;
    }
    return;
  }
  auto at = queue.claimable_by_owner.lower_bound({author.name(), {}});
  while (at != queue.claimable_by_owner.end() && at->first.first == author.name() &&
         visit(*at->second)) {
    ++at;
  }
}

void keep_exit_code(Object& unit, std::optional<std::int32_t> code) {
  if (code == progress_of(status_of(unit)).exit_code) return;
  edit_progress(unit, [&](UnitProgress& progress) { progress.exit_code = code; });
}

// One call for each action. The object exists, unless the action is to create it.
class Performer {
 public:
  Performer(Draft& draft, const EngineOptions& options, const Author& author,
            const Operation& operation, ObjectPtr object)
      : draft_(draft),
        options_(options),
        author_(author),
        key_(operation.key),
        names_epoch_(operation.precondition.epoch.has_value()),
        before_(std::move(object)),
        now_(draft.now().wall) {}

  Written operator()(const op::Create& create) {
    return create_object(draft_, options_, create, author_.name());
  }
  Written operator()(const op::Apply& apply) { return apply_to(draft_, before_, apply); }
  Written operator()(const op::Update& update) {
    return write_definition(draft_, before_, update.definition);
  }
  Written operator()(const op::Require& /*require*/) { return unchanged(); }

  Written operator()(const op::UpdateStatus& update) {
    Object after = *before_;
    after.status = update.status;
    if (update.managers) after.status_managers = *update.managers;
    return write_status(draft_, before_, std::move(after), names_epoch_);
  }

  Written operator()(const op::Delete& /*removal*/) {
    if (before_->key() == Key{Kind::Namespace, {}, default_namespace}) {
      return fail(Code::Forbidden, "the namespace default cannot be deleted");
    }
    ObjectPtr after = request_deletion(draft_, before_, *before_);
    if (after == before_) return unchanged();
    const bool is_gone = draft_.changes().back().type == ChangeType::Deleted;
    return OperationResult{is_gone ? Effect::Deleted : Effect::Updated, std::move(after)};
  }

  Written operator()(const op::Undelete& undelete) {
    return undelete_object(draft_, options_, key_, before_, undelete);
  }

  Written operator()(const op::Finish& done) {
    SLUICE_TRY(require_unit("finished"));
    const Why why = is_forced(done) ? forced_end(done) : Why{done.reason, done.message};
    if (const Condition* finished = find_true(status().conditions, condition::finished)) {
      const bool repeats_force = done.force && finished->reason == reason::stopped;
      if (finished->reason == why.reason || repeats_force) return unchanged();
      return fail(Code::Conflict,
                  fmt::format("{} has already finished as {}", name(), finished->reason));
    }
    SLUICE_TRY(require_holder(*before_, names_epoch_ || done.force));
    SLUICE_TRY(require_whole(why.message));
    if (done.result.size() > limits::result_bytes_max) {
      return fail(Code::TooLarge,
                  fmt::format("the result of {} has {} bytes; the limit is {}", name(),
                              done.result.size(), limits::result_bytes_max));
    }
    return transition(Cause::Finished, [&](Object& unit) {
      if (status().claim && why.reason != reason::succeeded) keep_error(unit, why.message, now_);
      finish(unit, why, now_);
      keep_exit_code(unit, done.exit_code);
      if (done.result.empty()) return;
      edit_progress(unit, [&](UnitProgress& progress) { progress.result = done.result; });
    });
  }

  Written operator()(const op::Fail& failure) {
    // One that was submitted claimed has a holder while it waits, who may give up.
    if (before_->kind() != Kind::Unit || !status().claim) SLUICE_TRY(require_reserved("failed"));
    SLUICE_TRY(require_holder(*before_, names_epoch_ || failure.force));
    SLUICE_TRY(require_whole(failure.message));
    Object after = *before_;
    keep_exit_code(after, failure.exit_code);
    const Cause cause = fail_attempt(after, failure.message, failure.final, now_);
    return write_checked(draft_, before_, std::move(after), cause);
  }

  Written operator()(const op::Retry& retry) {
    SLUICE_TRY(require_unit("retried"));
    if (outcome_of(status()) != outcome::failed) {
      return fail(Code::Conflict, name() + " has not failed, so it cannot be retried");
    }
    const Metadata& metadata = before_->metadata();
    if (metadata.deletion_time) return fail(Code::Conflict, name() + " is being deleted");
    if (!metadata.owner_references.empty()) {
      return fail(Code::Conflict, fmt::format("{} stands for a {}, which would not run again",
                                              name(), metadata.owner_references.front().kind));
    }
    if (has_ended_with_its_submitter(*before_)) {
      return fail(Code::Conflict,
                  name() + " held quota for a program that has ended; run that again");
    }
    SLUICE_TRY(check_room(before_->key(), options_, draft_.books()));
    Object after = *before_;
    SLUICE_TRY(resume_waiting(draft_, after, retry.after));
    start_over(after, now_, draft_.moment().revision);
    return write_checked(draft_, before_, std::move(after), Cause::Requeued);
  }

  Written operator()(const op::Evict& eviction) {
    SLUICE_TRY(require_reserved("evicted"));
    SLUICE_TRY(require_whole(eviction.message));
    if (is_evicted(*before_)) return unchanged();
    const Text message = eviction.message.empty() ? "Evicted on request" : eviction.message;
    return transition(Cause::Evicted, [&](Object& unit) {
      evict(unit, {{reason::eviction_requested, message}}, draft_.moment());
    });
  }

  Written operator()(const op::Release& giving_back) {
    SLUICE_TRY(require_reserved("released"));
    SLUICE_TRY(require_holder(*before_, names_epoch_ || giving_back.force));
    return transition(Cause::Released, [&](Object& unit) { release(unit, now_); });
  }

  Written operator()(const op::Suspend& suspend) {
    if (suspend.release) SLUICE_TRY(require_unit("released"));
    Written suspended =
        set_stop_policy(suspend.drain ? StopPolicy::HoldAndDrain : StopPolicy::Hold);
    if (!suspended || !suspend.release || !is_reserved(*before_)) return suspended;

    SLUICE_TRY(require_holder(*before_, names_epoch_));
    before_ = suspended->object;
    if (!is_evicted(*before_)) {
      Object evicted = *before_;
      evict(evicted, deactivation(), draft_.moment());
      before_ = draft_.update(*before_, std::move(evicted), Cause::Evicted);
    }
    return (*this)(op::Release{});
  }
  Written operator()(const op::Resume& /*resume*/) { return set_stop_policy(StopPolicy::None); }

  Written operator()(const op::SetCondition& set) {
    Condition condition = set.condition;
    condition.last_transition_time = now_;
    condition.observed_generation = before_->metadata().generation;
    Object after = *before_;
    Conditions* conditions = editable_conditions(after);
    if (conditions == nullptr) return fail(Code::Invalid, name() + " has no conditions");
    if (is_derived(condition)) {
      return invalid(
          "status.conditions",
          fmt::format("{} follows from the state of {} and cannot be set", condition.type, name()));
    }
    set_condition(*conditions, std::move(condition));
    return write_status(draft_, before_, std::move(after), names_epoch_);
  }

  Written operator()(const op::Reserve& reservation) {
    SLUICE_TRY(require_unit("reserved"));
    if (!is_pending(*before_)) return wrong_phase("reserved");
    return edit_status([&](UnitStatus& next) { next.admission = reservation.admission; });
  }

  Written operator()(const op::SetCheck& set) {
    SLUICE_TRY(require_unit("checked"));
    const CheckState* known = find_named(status().admission_checks, set.state.name);
    if (known == nullptr) {
      return invalid("status.admissionChecks", fmt::format("the check {} does not apply to {}",
                                                           quote(set.state.name), name()));
    }
    CheckState state = set.state;
    state.retry_count = known->retry_count;
    state.last_transition_time = state.state == known->state ? known->last_transition_time : now_;
    return edit_status([&](UnitStatus& next) { put_named(next.admission_checks, state); });
  }

  Written operator()(const op::SetReclaimable& set) {
    SLUICE_TRY(require_unit("given reclaimable pods"));
    return edit_status([&](UnitStatus& next) { put_named(next.reclaimable_pods, set.pods); });
  }

  Written operator()(const op::Claim& claim) {
    if (before_->kind() == Kind::LocalQueue) {
      const Object* first = next_to_claim(draft_.books(), before_->key(), author_);
      if (first == nullptr) return fail(Code::NotFound, name() + " has no unit to claim");
      before_ = draft_.books().objects().find(first->key());
    }
    SLUICE_TRY(require_unit("claimed"));
    if (is_detached_command(*before_) && before_->metadata().owner != author_.name()) {
      return fail(Code::Forbidden,
                  fmt::format("{} is a command of {}, and nobody else may claim it", name(),
                              before_->metadata().owner));
    }
    if (status().claim) {
      return fail(Code::Conflict,
                  fmt::format("{} is claimed by {}", name(), status().claim->holder));
    }
    if (!spec_of(*before_).claim_policy) {
      return invalid("spec.claimPolicy", "must be set on a unit that workers are to claim");
    }
    if (!is_claimable(*before_)) return wrong_phase("claimed");
    if (const std::optional<Key> held = held_queue_of(draft_.books(), *before_)) {
      return fail(Code::Conflict,
                  fmt::format("{} is held, so {} cannot be claimed", to_string(*held), name()));
    }
    return transition(Cause::Claimed, [&](Object& unit) {
      edit_status_of(unit).claim =
          Claim{.holder = claim.holder, .lease = claim.lease, .since = now_};
      edit_status_of(unit).epoch = draft_.moment().revision;
    });
  }

 private:
  std::string name() const { return to_string(before_->key()); }
  const UnitStatus& status() const { return status_of(*before_); }
  Written unchanged() const { return OperationResult{Effect::Unchanged, before_}; }

  // Only a worker knows how its unit has ended.
  bool is_forced(const op::Finish& done) const {
    return done.force && !names_epoch_ && (status().claim || spec_of(*before_).claim_policy) &&
           !is_finished(*before_);
  }
  Why forced_end(const op::Finish& done) const {
    std::string message = "Stopped by force";
    if (!author_.name().empty()) message += " by " + author_.name().str();
    if (!done.message.empty()) message += ": " + done.message.str();
    return {done.reason == reason::succeeded ? Text(reason::stopped) : done.reason, message};
  }

  Result<> require_unit(std::string_view done) const {
    if (before_->kind() == Kind::Unit) return {};
    return fail(Code::Invalid, fmt::format("{} cannot be {}; only a unit can", name(), done));
  }
  Result<> require_reserved(std::string_view done) const {
    SLUICE_TRY(require_unit(done));
    if (!is_reserved(*before_)) return wrong_phase(done);
    return {};
  }
  tl::unexpected<Error> wrong_phase(std::string_view done) const {
    return fail(Code::Conflict, fmt::format("{} is {}, so it cannot be {}", name(),
                                            to_string(phase_of(*before_)), done));
  }

  template <class Edit>
  Written transition(Cause cause, Edit edit) {
    Object after = *before_;
    edit(after);
    return write_checked(draft_, before_, std::move(after), cause);
  }

  template <class Edit>
  Written edit_status(Edit edit) {
    Object after = *before_;
    edit(edit_status_of(after));
    return write_status(draft_, before_, std::move(after), names_epoch_);
  }

  Written set_stop_policy(StopPolicy policy) {
    Box<Definition> definition = before_->definition;
    Spec& spec = definition.edit().spec;
    if (auto* unit = std::get_if<UnitSpec>(&spec)) {
      unit->active = policy == StopPolicy::None;
    } else if (auto* cluster = std::get_if<ClusterQueueSpec>(&spec)) {
      cluster->stop_policy = policy;
    } else if (auto* local = std::get_if<LocalQueueSpec>(&spec)) {
      local->stop_policy = policy;
    } else {
      return fail(Code::Invalid, name() + " cannot be suspended or resumed; units and queues can");
    }
    return write_definition(draft_, before_, std::move(definition));
  }

  static Conditions* editable_conditions(Object& object) {
    if (auto* unit = std::get_if<UnitStatus>(&object.status)) return &unit->conditions;
    if (auto* queue = std::get_if<QueueStatus>(&object.status)) return &queue->conditions;
    auto* check = std::get_if<CheckStatus>(&object.status);
    return check != nullptr ? &check->conditions : nullptr;
  }

  // A write of the whole status keeps these silently, since it has to carry them along.
  bool is_derived(const Condition& written) const {
    const Text& type = written.type;
    if (has_counters(before_->kind())) return type == condition::active;
    if (before_->kind() != Kind::Unit) return false;
    if (type == condition::quota_reserved)
      return status().admission || written.status != Truth::False;
    if (type == condition::queuing) return spec_of(*before_).queuing_condition;
    return is_engine_condition(type) && type != condition::finished;
  }

  Draft& draft_;
  const EngineOptions& options_;
  const Author& author_;
  const Key& key_;
  bool names_epoch_;
  ObjectPtr before_;
  Timestamp now_;
};

const Box<Definition>* definition_in(const Action& action) {
  if (const auto* create = std::get_if<op::Create>(&action)) return &create->definition;
  if (const auto* apply = std::get_if<op::Apply>(&action)) return &apply->definition;
  const auto* update = std::get_if<op::Update>(&action);
  return update != nullptr ? &update->definition : nullptr;
}

Written carry_out(Draft& draft, const EngineOptions& options, const Author& author,
                  const Operation& operation, const ObjectPtr& object) {
  if (object || std::holds_alternative<op::Create>(operation.action)) {
    if (object) SLUICE_TRY(check(operation.precondition, *object));
    return std::visit(Performer(draft, options, author, operation, object), operation.action);
  }
  const Precondition& expected = operation.precondition;
  const auto* apply = std::get_if<op::Apply>(&operation.action);
  if (expected.revision || expected.uid || expected.epoch) return not_found(operation.key);
  if (const auto* undelete = std::get_if<op::Undelete>(&operation.action)) {
    return undelete_object(draft, options, operation.key, nullptr, *undelete);
  }
  if (apply == nullptr) return not_found(operation.key);
  return create_object(draft, options, {apply->definition, apply->create_namespace}, author.name());
}

}  // namespace

Written perform(Draft& draft, const EngineOptions& options, const Author& author,
                const Operation& operation) {
  const Box<Definition>* definition = definition_in(operation.action);
  if (definition != nullptr && (!*definition || (*definition)->key != operation.key)) {
    return fail(Code::Malformed, "an operation's definition must have the operation's key");
  }
  const bool creates = std::holds_alternative<op::Create>(operation.action);
  const ObjectPtr object = creates ? nullptr : draft.books().objects().find(operation.key);
  SLUICE_TRY(author.may_try(operation, object.get()));
  Written written = carry_out(draft, options, author, operation, object);
  if (written) SLUICE_TRY(author.may_leave(operation, object.get(), *written->object));
  return written;
}

const Object* next_to_claim(const Books& books, const Key& key, const Author& author) {
  const Object* unit = nullptr;
  if (key.kind == Kind::Unit) {
    unit = books.objects().find(key).get();
  } else if (const LocalQueueBook* queue = books.forest().find_local_queue(key)) {
    if (!queue->object) return nullptr;
    each_claimable(*queue, author, [&](const Object& first) {
      unit = &first;
      return false;
    });
  }
  return unit != nullptr && is_claimable(*unit) && !held_queue_of(books, *unit) ? unit : nullptr;
}

std::size_t count_to_claim(const Books& books, const Key& key, const Author& author,
                           std::size_t most) {
  if (next_to_claim(books, key, author) == nullptr) return 0;
  if (most == 1 || key.kind == Kind::Unit) return 1;
  std::size_t count = 0;
  std::size_t bytes = 0;
  each_claimable(*books.forest().find_local_queue(key), author, [&](const Object& unit) {
    bytes += size_in_bytes(unit);
    if (held_queue_of(books, unit) || (count > 0 && bytes > limits::page_bytes_max)) return false;
    return ++count < most;
  });
  return count;
}

}  // namespace sluice
