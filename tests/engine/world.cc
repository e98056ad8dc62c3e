#include "tests/engine/world.h"

#include <fmt/core.h>

#include "engine/validation/validation.h"
#include "tests/support/plain_quota.h"

namespace sluice::test {

World::World(EngineOptions options) : options_(options) { restart(); }

std::string World::attempt(const Transaction& transaction) {
  const Result<Outcome> outcome = engine_->apply(transaction, now_, Author(author));
  if (outcome && !transaction.dry_run) record(outcome->changes);
  EXPECT_EQ(engine_->head(), head_);
  come_to_rest();
  return outcome ? "ok" : to_string(outcome.error());
}

void World::run(const Transaction& transaction) { EXPECT_EQ(attempt(transaction), "ok"); }

void World::record(const std::vector<Change>& changes) {
  for (const Change& change : changes) {
    ASSERT_EQ(change.revision(), head_ = next(head_));
    ASSERT_EQ(change.previous, stored_[change.key()]);
    const Result<> valid = validate_status(*change.object);
    ASSERT_TRUE(valid) << to_string(valid.error());
    stored_[change.key()] = change.object;
    if (change.type == ChangeType::Deleted) stored_.erase(change.key());
    EXPECT_FALSE(charges_past_a_limit(stored_, change))
        << change.key().name << " at revision " << number(change.revision());
    if (change.key().kind == Kind::Unit && change.cause != Cause::Waiting &&
        change.cause != Cause::Bookkeeping) {
      events_.push_back(fmt::format("{} {}", change.key().name, to_string(change.cause)));
    }
    if (on_change) on_change(change);
  }
}

void World::come_to_rest() {
  if (std::exchange(resting_, true)) return;
  for (int turns = 0; engine_->next_deadline().value_or(Instant::max()) <= now_.steady; ++turns) {
    ASSERT_LT(turns, 100'000) << "the engine does not come to rest";
    if (between_transactions) between_transactions();
    record(engine_->advance(now_));
  }
  resting_ = false;
  EXPECT_THAT(engine_->audit(), IsEmpty());
}

void World::pass(Duration time) {
  const Instant end = now_.steady + time;
  while (now_.steady < end) {
    const Duration step = std::min(end, engine_->next_deadline().value_or(end)) - now_.steady;
    ASSERT_GT(step, Duration::zero());
    now_ = {now_.wall + step, now_.steady + step};
    come_to_rest();
  }
}

void World::reload() {
  engine_ = std::make_unique<Engine>(options_);
  // Backwards, so that everything arrives before what it refers to.
  for (auto at = stored_.rbegin(); at != stored_.rend(); ++at) engine_->put({.object = at->second});
  engine_->skip_to(head_);
}

void World::restart(Duration downtime) {
  now_ = {now_.wall + downtime, now_.steady + downtime};
  reload();
  come_to_rest();
}

void World::activate_check(std::string_view name) {
  put(admission_check(name));
  run({key_of(Kind::AdmissionCheck, name), op::SetCondition{{"Active", Truth::True, "Active"}}});
}

void World::set(std::string_view name, std::string_view type, Truth status,
                std::string_view reason) {
  run({unit_key(name), op::SetCondition{{type, status, reason}}});
}

void World::verdict(std::string_view name, std::string_view check, CheckVerdict state) {
  run({unit_key(name), op::SetCheck{{check, state}}});
}

std::string World::write_status(std::string_view name,
                                const std::function<void(UnitStatus&)>& edit) {
  UnitStatus written = status(name);
  edit(written);
  return attempt({unit_key(name), op::UpdateStatus{written}});
}

std::string World::write_definition(const Key& key, const std::function<void(Definition&)>& edit) {
  Box<Definition> definition = stored_.at(key)->definition;
  edit(definition.edit());
  return attempt({key, op::Update{definition}});
}

const UnitStatus& World::status(std::string_view name) const {
  return stored_.at(unit_key(name))->status_as<UnitStatus>();
}

std::string World::state(std::string_view name) const {
  const auto found = stored_.find(unit_key(name));
  if (found == stored_.end()) return "gone";
  const Phase phase = phase_of(*found->second);
  const char* type = phase == Phase::Pending    ? "QuotaReserved"
                     : phase == Phase::Evicting ? "Evicted"
                     : phase == Phase::Finished ? "Finished"
                                                : "";
  const Condition* why = find_condition(status(name).conditions, type);
  return std::string(to_string(phase)) + (why != nullptr ? " " + why->reason.str() : "");
}

std::string World::assignment(std::string_view name) const {
  if (!status(name).admission) return "none";
  std::string text;
  for (const PodSetAssignment& assigned : status(name).admission->pod_set_assignments) {
    text += fmt::format("{}{}={}", text.empty() ? "" : " ", assigned.name, *assigned.count);
    for (const Label& each : assigned.flavors) text += fmt::format(" {}@{}", each.name, each.value);
  }
  return text;
}

std::string World::message(std::string_view name) const {
  const Object& object = *stored_.at(unit_key(name));
  const Condition* why = explaining_condition(object.spec_as<UnitSpec>(), status(name));
  return why != nullptr ? why->message.str() : "";
}

std::string World::condition(const Key& key, std::string_view type) const {
  const Condition* found = find_condition(conditions_of(*stored_.at(key)), type);
  if (found == nullptr) return "absent";
  return fmt::format("{} {}: {}", found->status == Truth::True ? "True" : "False", found->reason,
                     found->message);
}

std::vector<std::string> World::units_in(Phase phase) const {
  std::vector<std::string> names;
  for (const auto& [key, object] : stored_) {
    if (key.kind == Kind::Unit && phase_of(*object) == phase) names.push_back(key.name.str());
  }
  return names;
}

QueueStatus World::live(const Key& queue) {
  return engine_->with_live_status(engine_->find(queue))->status_as<QueueStatus>();
}

Amount World::reserved_cores(std::string_view cluster_queue) {
  Amount total = 0;
  const QueueStatus queue = live(key_of(Kind::ClusterQueue, cluster_queue));
  for (const FlavorUsage& usage : queue.flavors_reservation) {
    if (const ResourceUsage* cpu = find_named(usage.resources, "cpu")) total += cpu->total;
  }
  return total / 1000;
}

std::vector<std::string> World::events() { return std::exchange(events_, {}); }

}  // namespace sluice::test
