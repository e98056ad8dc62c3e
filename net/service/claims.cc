#include "net/service/claims.h"

#include "engine/validation/validation.h"

namespace sluice::service {
namespace {

bool is_free_to_claim(const Object& unit) {
  return !unit.status_as<UnitStatus>().claim && phase_of(unit) == Phase::Admitted;
}

bool is_held(const Object& object) {
  const Spec& spec = object.definition->spec;
  const auto* cluster = std::get_if<ClusterQueueSpec>(&spec);
  const auto* local = std::get_if<LocalQueueSpec>(&spec);
  return (cluster != nullptr && cluster->stop_policy != StopPolicy::None) ||
         (local != nullptr && local->stop_policy != StopPolicy::None);
}

bool resumes_queue(const Change& change) {
  return change.previous && is_held(*change.previous) &&
         (change.type == ChangeType::Deleted || !is_held(*change.object));
}

// What the engine would say of these terms, which a worker should not have to wait to hear.
Result<> validate_terms(const op::Claim& terms) {
  static const Object blank = make_object({Kind::Unit});
  Object unit = blank;
  unit.edit_status<UnitStatus>().claim = Claim{terms.holder, terms.lease};
  return validate_status(unit);
}

}  // namespace

void Claims::claim(Request request, Return<Receipt> to, Ticket ticket) {
  if (request.count == 0 || request.count > limits::claimed_units_max) {
    return pipeline_.answer(
        std::move(to),
        invalid("count", fmt::format("must be from 1 to {}", limits::claimed_units_max)));
  }
  serve(request.key);  // Those who came earlier go first.
  if (auto answer = try_claim(request, *to.caller)) {
    return pipeline_.answer(std::move(to), std::move(*answer));
  }
  if (const Result<> valid = validate_terms(request.claim); !valid) {
    return pipeline_.answer(std::move(to), tl::unexpected(valid.error()));
  }
  wait_queue_.enter(std::move(request), std::move(to), ticket);
}

void Claims::observe(std::span<const Change> changes) {
  if (wait_queue_.empty()) return;
  const auto mark = [&](const Key& key) {
    if (wait_queue_.awaits(key)) keys_to_serve_.insert(key);
  };
  for (const Change& change : changes) {
    mark(change.key());
    if (resumes_queue(change)) {
      for (const Key& key : wait_queue_.keys()) keys_to_serve_.insert(key);
    }
    if (change.key().kind == Kind::Unit && is_free_to_claim(*change.object)) {
      mark({Kind::LocalQueue, change.key().ns, change.object->spec_as<UnitSpec>().queue_name});
    }
  }
}

void Claims::serve() {
  while (!keys_to_serve_.empty()) serve(keys_to_serve_.extract(keys_to_serve_.begin()).value());
}

void Claims::look_again() {
  for (const Key& key : wait_queue_.keys()) serve(key);
}

void Claims::serve(const Key& key) {
  // One who waits for a unit of its own does not hold up those behind it.
  wait_queue_.serve(
      key,
      [&](const Waiting::Waiter& waiter) { return try_claim(waiter.request, *waiter.to.caller); },
      [&] { return must_wait(key, {}); });
}

// Whether waiting can help. If it cannot, the engine has the answer, be it a refusal.
bool Claims::must_wait(const Key& key, const Author& author) const {
  const ObjectPtr object = pipeline_.engine().find(key);
  if (!object) return false;
  if (key.kind == Kind::LocalQueue) return !pipeline_.engine().has_claimable(key, author);
  return key.kind == Kind::Unit && object->spec_as<UnitSpec>().claim_policy &&
         phase_of(*object) != Phase::Finished && !pipeline_.engine().has_claimable(key, author);
}

Claims::Waiting::Outcome Claims::try_claim(const Request& request, const Caller& caller) {
  const PermittedAuthor author(*caller.permissions, pipeline_.engine());
  if (must_wait(request.key, author)) return std::nullopt;
  Transaction transaction;
  // With none to take, the engine says why.
  const std::size_t count = pipeline_.engine().count_claimable(request.key, author, request.count);
  transaction.operations.assign(std::max<std::size_t>(count, 1), {request.key, request.claim});
  return pipeline_.apply(transaction, caller.origin(request.sequence), author);
}

}  // namespace sluice::service
