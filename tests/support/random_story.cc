#include "tests/support/random_story.h"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;

}  // namespace

Limits RandomStory::limits(bool allowed, int nominal) {
  Limits chosen;
  if (allowed && one_in(4)) chosen.borrowing = below(5);
  if (allowed && one_in(4)) chosen.lending = below(nominal + 1);
  return chosen;
}

Box<Definition> RandomStory::some_cohort(int index) {
  CohortBuilder built = cohort("c" + std::to_string(index));
  // Now and then this closes a cycle.
  const bool has_parent = index > 0 ? !one_in(6) : one_in(30);
  if (has_parent) built.parent(numbered("c", index > 0 ? index : size_.cohorts));
  if (one_in(2)) {
    const int nominal = below(5);
    built.cpu(nominal, limits(has_parent, nominal));
  }
  if (has_backfill_ && one_in(2)) built.annotation("sluice/backfill", backfill_order());
  return built;
}

Box<Definition> RandomStory::some_queue(int index) {
  QueueBuilder built = cluster_queue("q" + std::to_string(index));
  const bool in_cohort = !one_in(6);
  if (in_cohort) built.cohort(numbered("c", size_.cohorts));
  const bool has_memory = !one_in(3);
  for (const char* name : {"f", "g"}) {
    for (const char* resource : {"cpu", "memory"}) {
      const int nominal = below(7);
      if (resource[0] == 'm' && !has_memory) continue;
      built.quota(name, resource, std::to_string(nominal), limits(in_cohort, nominal));
    }
    if (one_in(2)) break;
  }
  if (one_in(5)) built.strict();
  if (has_backfill_ && one_in(2)) built.annotation("sluice/backfill", backfill_order());
  if (one_in(8)) built.check("gate");
  if (one_in(8)) built.annotation("sluice/minimum-run-time", "20s");
  if (one_in(8)) built.annotation("sluice/release-deadline", "20s");
  built.weight(std::to_string(below(4)));
  built.preempts(static_cast<PreemptionPolicy>(below(3)));
  return built.with([&](ClusterQueueSpec& spec) {
    using enum PreemptionPolicy;
    if (!one_in(4)) {
      spec.preemption.reclaim_within_cohort = one_in(2) ? Any : LowerPriority;
      if (one_in(3)) spec.preemption.borrow_within_cohort = {LowerPriority, below(4)};
    }
    spec.flavor_fungibility = {static_cast<FlavorSearch>(below(2)),
                               static_cast<FlavorSearch>(below(2))};
    if (one_in(3)) spec.admission_scope = {AdmissionMode::UsageBasedAdmissionFairSharing};
  });
}

Box<Definition> RandomStory::some_unit() {
  UnitBuilder built = unit("u" + std::to_string(units_++));
  built.in(numbered("l", 2 * size_.queues));
  built.priority(below(4));
  const int pods = 1 + below(3);
  built.pods(pods, one_in(5) ? std::optional(1) : std::nullopt);
  built.cpu(below(4));
  if (one_in(3)) built.request("memory", std::to_string(below(3)));
  if (one_in(8)) built.placement({{{"zone", "g"}}});
  if (one_in(5)) built.pod_set("second").cpu(1 + below(2));
  if (one_in(6)) built.claimable();
  if (one_in(8)) built.with([](UnitSpec& spec) { spec.maximum_execution_time_seconds = 60; });
  if (has_backfill_ && !one_in(4)) {
    built.annotation("sluice/expected-duration", std::to_string(20 * (1 + below(12))) + "s");
  }
  return built;
}

Transaction RandomStory::setting() {
  Settings chosen;
  if (one_in(2)) chosen.fair_sharing = FairSharingSettings{};
  if (one_in(3)) chosen.admission_fair_sharing = AdmissionFairSharingSettings{1min, 30s};
  if (one_in(5)) chosen.wait_for_pods_ready = PodsReadySettings{.timeout = 90s};
  Transaction all{{
      upsert(settings(chosen)),
      upsert(flavor("f").with([](FlavorSpec& spec) {
        spec.node_labels = {{"zone", "f"}};
      })),
      upsert(flavor("g")),
      upsert(admission_check("gate")),
      {key_of(Kind::AdmissionCheck, "gate"), op::SetCondition{{"Active", Truth::True, "Active"}}},
  }};
  for (int i = 0; i < size_.cohorts; ++i) all.operations.push_back(upsert(some_cohort(i)));
  for (int i = 0; i < size_.queues; ++i) all.operations.push_back(upsert(some_queue(i)));
  for (int i = 0; i < 2 * size_.queues; ++i) {
    all.operations.push_back(
        upsert(local_queue("l" + std::to_string(i), "q" + std::to_string(i / 2))));
  }
  return all;
}

Operation RandomStory::reconfiguration() {
  const int local = below(2 * size_.queues);
  const Key local_key = local_queue_key("l" + std::to_string(local));
  switch (below(12)) {
    case 0:
      return {local_key, op::Suspend{one_in(2)}};
    case 1:
      return {local_key, op::Delete{}};
    case 2:
      return {key_of(Kind::ClusterQueue, numbered("q", size_.queues)), op::Delete{}};
    case 3:
      return {key_of(Kind::Cohort, numbered("c", size_.cohorts)), op::Delete{}};
    case 4:
    case 5:
      return upsert(some_cohort(below(size_.cohorts)));
    case 6:
    case 7:
      return upsert(local_queue(local_key.name, "q" + std::to_string(local / 2)));
    default:
      return upsert(some_queue(below(size_.queues)));
  }
}

Action RandomStory::action_on(const Object& unit) {
  const Phase phase = phase_of(unit);
  if (phase == Phase::Evicting && !unit.spec_as<UnitSpec>().active && one_in(3))
    return op::Resume{};
  if (phase == Phase::Evicting && !one_in(4)) return op::Release{.force = true};
  if (phase == Phase::Reserved)
    return op::SetCheck{{"gate", static_cast<CheckVerdict>(1 + below(3))}};
  if (phase == Phase::Inactive) return op::Resume{};
  switch (below(12)) {
    case 0:
      return op::Delete{};
    case 1:
      return op::Suspend{.release = one_in(3)};
    case 2:
      return op::Evict{};
    case 3:
      return op::SetReclaimable{{"main", 1}};
    case 4:
      return op::Reserve{};
    case 5:
      return op::Claim{"worker", 1000h};
    case 6: {
      Box<Definition> edited = unit.definition;
      std::get<UnitSpec>(edited.edit().spec).priority = below(4);
      return op::Update{edited};
    }
    default:
      return phase == Phase::Pending ? Action(op::Require{}) : op::Finish{.force = true};
  }
}

Operation RandomStory::attempt_step(const std::map<Key, ObjectPtr>& objects) {
  std::vector<const Object*> units;
  for (const auto& [key, object] : objects) {
    if (key.kind == Kind::Unit) units.push_back(object.get());
  }
  if (units.empty()) return create(some_unit());
  const Object& chosen = *pick(units);
  const Box<StartRule>& own = chosen.spec_as<UnitSpec>().start;
  if (one_in(2) && phase_of(chosen) == Phase::Admitted) {
    return {chosen.key(), op::Fail{"It broke", one_in(3), /*force=*/true}};
  }
  if (one_in(2) && phase_of(chosen) == Phase::Finished) {
    if (one_in(4)) return {chosen.key(), op::Delete{}};
    return {chosen.key(), op::Retry{own ? own->after : List<Text>()}};
  }
  StartRule start;
  if (one_in(3)) start.delay = std::chrono::seconds(below(40));
  if (!one_in(4)) start.after.push_back(chosen.key().name);
  const Text& second = pick(units)->key().name;
  if (one_in(2) && second != chosen.key().name) start.after.push_back(second);
  Box<Definition> built = some_unit();
  std::get<UnitSpec>(built.edit().spec).start = start;
  return create(built);
}

Transaction RandomStory::next_step(const std::map<Key, ObjectPtr>& objects) {
  std::vector<const Object*> live;
  for (const auto& [key, object] : objects) {
    if (key.kind == Kind::Unit && phase_of(*object) != Phase::Finished)
      live.push_back(object.get());
  }
  Transaction step{.dry_run = one_in(10)};
  do {
    if (one_in(15)) {
      step.operations.push_back(reconfiguration());
    } else if (has_attempts_ && one_in(3)) {
      step.operations.push_back(attempt_step(objects));
    } else if (live.empty() || below(5) < size_.submits_in_five) {
      step.operations.push_back(create(some_unit()));
    } else {
      const Object& chosen = *pick(live);
      step.operations.emplace_back(chosen.key(), action_on(chosen));
    }
  } while (one_in(5));
  return step;
}

}  // namespace sluice::test
