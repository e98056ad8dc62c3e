#include "net/service/access/permissions.h"

#include <fmt/core.h>

#include <algorithm>
#include <string>

#include "engine/model/annotations.h"
#include "engine/model/syntax.h"

namespace sluice::service {
namespace {

tl::unexpected<Error> denied(const Permissions& permissions, std::string_view action,
                             std::string_view why) {
  return fail(Code::Forbidden, fmt::format("{} may not {}: {}", permissions.name, action, why));
}

tl::unexpected<Error> denied_change(const Permissions& permissions, const Key& key,
                                    std::string_view why) {
  return denied(permissions, "write " + to_string(key), why);
}

std::string limitation(const Permissions& permissions) {
  std::string text = "it is limited to the namespace";
  if (permissions.namespaces.size() > 1) text += 's';
  for (const Text& ns : permissions.namespaces) {
    text += fmt::format("{} {}", &ns == permissions.namespaces.data() ? "" : ",", ns);
  }
  return text;
}

template <class... Actions>
bool is_any_of(const Action& action) {
  return (std::holds_alternative<Actions>(action) || ...);
}

bool defines(const Action& action) { return is_any_of<op::Create, op::Apply, op::Update>(action); }

bool writes_status(const Action& action) {
  return is_any_of<op::UpdateStatus, op::SetCondition, op::SetReclaimable>(action);
}

bool is_for_owners(const Action& action) {
  return defines(action) || writes_status(action) ||
         is_any_of<op::Delete, op::Finish, op::Release, op::Suspend, op::Resume, op::Claim,
                   op::Fail, op::Retry, op::Undelete>(action);
}

bool may_create_namespace(const Action& action) {
  if (const auto* create = std::get_if<op::Create>(&action)) return create->create_namespace;
  const auto* apply = std::get_if<op::Apply>(&action);
  return apply != nullptr && apply->create_namespace;
}

// Said before the engine looks whether it would fit.
bool asks_for_reservation(const Action& action, const Object& unit) {
  const auto* update = std::get_if<op::UpdateStatus>(&action);
  const auto* status = update != nullptr ? std::get_if<UnitStatus>(&update->status) : nullptr;
  return status != nullptr && status->admission && !unit.status_as<UnitStatus>().admission;
}

bool same_condition(const UnitStatus& a, const UnitStatus& b, std::string_view type) {
  const Condition* first = find_condition(a.conditions, type);
  const Condition* second = find_condition(b.conditions, type);
  return first == nullptr || second == nullptr ? first == second : *first == *second;
}

// An owner reports on its pods, gives quota back and finishes. This lists what that may change, so
// a field that is added to the status is closed to submitters until it is named here.
bool is_owners_report(const UnitStatus& before, UnitStatus after) {
  const bool releases = before.admission && !after.admission;
  const auto kept = [&](std::initializer_list<std::string_view> types) {
    return std::ranges::all_of(types,
                               [&](auto type) { return same_condition(before, after, type); });
  };
  if (!kept({condition::evicted, condition::preempted, condition::deactivation_target}) ||
      !(releases || kept({condition::quota_reserved, condition::admitted, condition::requeued}))) {
    return false;
  }
  if (releases) after.admission = before.admission;
  after.conditions = before.conditions;
  after.reclaimable_pods = before.reclaimable_pods;
  after.accumulated_past_execution_time_seconds = before.accumulated_past_execution_time_seconds;
  // The engine ends these as a consequence.
  after.hold = before.hold;
  after.claim = before.claim;
  after.has_preempted = before.has_preempted;
  return after == before;
}

bool asks_no_more(const UnitSpec& before, const UnitSpec& after) {
  const auto no_more = [](const PodSet& was, const PodSet& is) {
    return is.count <= was.count && is.spot == was.spot &&
           is.pod.fingerprint == was.pod.fingerprint && is.pod.requests == was.pod.requests;
  };
  return after.queue_name == before.queue_name &&
         std::ranges::equal(before.pod_sets, after.pod_sets, no_more);
}

bool has_passed_a_check(const Object& unit) {
  return std::ranges::count(unit.status_as<UnitStatus>().admission_checks, CheckVerdict::Ready,
                            &CheckState::state) > 0;
}

constexpr std::string_view not_its_admission = "a submitter has no say in admission";

}  // namespace

bool Permissions::covers(const Text& ns) const {
  return namespaces.empty() || std::ranges::find(namespaces, ns) != namespaces.end();
}

// Everybody sees queues, flavors and classes, since a unit's fate cannot be understood without.
bool Permissions::sees(const Key& key) const {
  if (namespaces.empty()) return true;
  if (key.kind == Kind::Namespace) return covers(key.name);
  return !info(key.kind).namespaced || covers(key.ns);
}

Result<> Permissions::may_read(const Key& key) const {
  if (sees(key)) return {};
  return denied(*this, "read " + to_string(key), limitation(*this));
}

Result<> Permissions::may_read(const Filter& filter) const {
  if (filter.kind == Kind::Namespace) return may_read_all("list or watch namespaces");
  if (filter.kind && !info(*filter.kind).namespaced) return {};
  if (filter.ns.empty()) return may_read_all("list or watch all namespaces");
  if (covers(filter.ns)) return {};
  return denied(*this, "list or watch the namespace " + quote(filter.ns), limitation(*this));
}

Result<> Permissions::may_read_all(std::string_view action) const {
  if (namespaces.empty()) return {};
  return denied(*this, action, limitation(*this));
}

Result<> Permissions::may_read_positions(const Key& queue) const {
  if (queue.kind == Kind::LocalQueue) return may_read(queue);
  return may_read_all("list the units of a cluster queue");
}

Result<> Permissions::may_back_up() const {
  if (role != Role::Admin) return denied(*this, "make a backup", "it is not an admin");
  return may_read_all("make a backup");
}

Result<> PermittedAuthor::may_try(const Operation& operation, const Object* before) const {
  if (permissions_.role == Role::Admin && permissions_.namespaces.empty()) return {};
  const Key& key = operation.key;
  if (is_any_of<op::Require>(operation.action)) return permissions_.may_read(key);
  if (permissions_.role == Role::Reader) return denied_change(permissions_, key, "it is a reader");
  if (permissions_.role == Role::Submitter) SLUICE_TRY(may_submit(operation, before));
  if (!info(key.kind).namespaced || !permissions_.covers(key.ns)) {
    return denied_change(permissions_, key, limitation(permissions_));
  }
  if (permissions_.role == Role::Worker) return may_work(operation, before);
  // A namespace and its labels decide which cluster queues its units may use.
  const Key ns{Kind::Namespace, {}, key.ns};
  if (may_create_namespace(operation.action) && !engine_.find(ns)) {
    return denied(permissions_, "create " + to_string(ns), "that takes an admin of all namespaces");
  }
  return {};
}

Result<> PermittedAuthor::may_submit(const Operation& operation, const Object* before) const {
  const Key& key = operation.key;
  if (key.kind == Kind::LocalQueue && is_any_of<op::Claim>(operation.action)) return {};
  if (key.kind != Kind::Unit)
    return denied_change(permissions_, key, "a submitter writes only units");
  // Whether a unit exists in a namespace that it cannot see must make no difference.
  if (!permissions_.covers(key.ns))
    return denied_change(permissions_, key, limitation(permissions_));
  const auto* undelete = std::get_if<op::Undelete>(&operation.action);
  // An undeletion writes an existing unit only if that is the very one, and is marked.
  const bool writes_before =
      undelete == nullptr || (before != nullptr && before->metadata().uid == undelete->uid &&
                              before->metadata().deletion_time);
  const Object* unit = writes_before ? before : undelete->last_state.get();
  if (unit != nullptr && unit->metadata().owner != permissions_.name) {
    const Text& owner = unit->metadata().owner;
    return denied_change(permissions_, key,
                         owner.empty() ? "it has no owner" : "it belongs to " + owner.str());
  }
  if (!is_for_owners(operation.action) ||
      (before != nullptr && asks_for_reservation(operation.action, *before))) {
    return denied_change(permissions_, key, not_its_admission);
  }
  return {};
}

Result<> PermittedAuthor::may_work(const Operation& operation, const Object* before) const {
  const Key& key = operation.key;
  const bool reports = is_any_of<op::Finish, op::Fail, op::Release>(operation.action);
  if (!is_any_of<op::Claim>(operation.action) && !(reports && operation.precondition.epoch)) {
    return denied_change(permissions_, key,
                         "a worker only claims units, and reports on them with their epoch");
  }
  if (key.kind == Kind::Unit && before != nullptr && !before->spec_as<UnitSpec>().claim_policy) {
    return denied_change(permissions_, key, "it is not a unit for workers");
  }
  if (key.kind == Kind::Unit && before != nullptr &&
      find_label(before->metadata().annotations, annotation::command) != nullptr) {
    return denied_change(permissions_, key, "it is a command of " + before->metadata().owner.str());
  }
  return {};
}

Result<> PermittedAuthor::may_leave(const Operation& operation, const Object* before,
                                    const Object& after) const {
  if (permissions_.role != Role::Submitter) return {};
  if (writes_status(operation.action) &&
      !is_owners_report(before->status_as<UnitStatus>(), after.status_as<UnitStatus>())) {
    return denied_change(permissions_, after.key(), not_its_admission);
  }
  // An admin may have deleted it to take back a priority past the cap.
  if (is_any_of<op::Undelete>(operation.action) && phase_of(after) != Phase::Finished) {
    return check_priority(after);
  }
  if (!defines(operation.action)) return {};
  if (before == nullptr) return check_priority(after);

  // What others have granted, a check's approval or a priority past the cap, is for that work only.
  const auto& was = before->spec_as<UnitSpec>();
  const auto& is = after.spec_as<UnitSpec>();
  if (asks_no_more(was, is)) {
    if (is.priority == was.priority && is.priority_class_ref == was.priority_class_ref) return {};
  } else if (has_passed_a_check(*before)) {
    return denied_change(permissions_, after.key(), "an admission check has passed it as it is");
  }
  return check_priority(after);
}

Result<> PermittedAuthor::may_claim(const Key& key) const {
  if (permissions_.role == Role::Admin && permissions_.namespaces.empty()) return {};
  return may_try({key, op::Claim{}}, engine_.find(key).get());
}

// The class counts even beside a value, which it replaces when it is next edited. One that is
// missing could turn up with any value.
Result<> PermittedAuthor::check_priority(const Object& unit) const {
  const Result<std::int32_t> cap = priority_max(unit.key());
  SLUICE_TRY(cap);
  const auto& spec = unit.spec_as<UnitSpec>();
  std::int32_t priority = spec.priority.value_or(0);
  if (const Box<PriorityClassRef>& ref = spec.priority_class_ref) {
    const Key key{ref->kind, {}, ref->name};
    const ObjectPtr found = engine_.find(key);
    if (!found) return denied_change(permissions_, unit.key(), to_string(key) + " does not exist");
    priority = std::max(priority, found->spec_as<PriorityClassSpec>().value);
  }
  if (priority <= *cap) return {};
  const bool is_default =
      find_label(unit.metadata().annotations, annotation::default_class) != nullptr;
  const char* hint = is_default ? "; that is the default class's, so state a lower one" : "";
  return denied_change(
      permissions_, unit.key(),
      fmt::format("the priority {} is above its limit of {}{}", priority, *cap, hint));
}

Result<std::int32_t> PermittedAuthor::priority_max(const Key& unit) const {
  const auto* name = std::get_if<Text>(&permissions_.priority_max);
  if (name == nullptr) return std::get<std::int32_t>(permissions_.priority_max);
  for (const Kind kind : {Kind::WorkloadPriorityClass, Kind::PriorityClass}) {
    if (const ObjectPtr found = engine_.find({kind, {}, *name})) {
      return found->spec_as<PriorityClassSpec>().value;
    }
  }
  return denied_change(permissions_, unit,
                       fmt::format("its limit is the priority class {}, which is missing", *name));
}

}  // namespace sluice::service
