// What backfill promises, on random sites whose units all end by themselves.

#include "engine/admission/backfill/planner.h"
#include "engine/model/annotations.h"
#include "tests/engine/story_count.h"
#include "tests/engine/world.h"

namespace sluice::test {
namespace {

// One scope of one or more queues, with two flavors and two resources.
class RandomSite : public SeededRandom, public World {
 public:
  RandomSite(unsigned seed, bool has_backfill, bool preempts) : SeededRandom(seed) {
    queues_ = 1 + below(3);
    const char* order = one_in(2) ? "arrival" : "shortest";
    Transaction all{{upsert(flavor("f")), upsert(flavor("g"))}};
    if (one_in(3))
      all.operations.push_back(upsert(settings({.fair_sharing = FairSharingSettings{}})));
    CohortBuilder root = cohort("root");
    if (has_backfill) root.annotation(annotation::backfill, order);
    all.operations.push_back(upsert(root));
    all.operations.push_back(upsert(cohort("inner").parent("root").cpu(below(3))));
    for (int i = 0; i < queues_; ++i) {
      QueueBuilder queue = some_queue("q" + std::to_string(i));
      if (has_backfill) queue.annotation(annotation::backfill, order);
      if (preempts)
        queue.preempts().reclaims(one_in(2) ? PreemptionPolicy::Any
                                            : PreemptionPolicy::LowerPriority);
      const Text name = queue.object().key().name;
      all.operations.insert(all.operations.end(), {upsert(queue), upsert(local_queue(name, name))});
    }
    run(all);
  }

  UnitBuilder some_unit(int cpu_max) {
    UnitBuilder built = unit("u" + std::to_string(units_++));
    built.in("q" + std::to_string(below(queues_))).cpu(1 + below(cpu_max));
    if (one_in(3)) built.request("memory", std::to_string(1 + below(cpu_max)));
    return built;
  }

  void submit_to_run_for(const UnitBuilder& built, Duration time) {
    run_times_[built.object().key()] = time;
    submit(built);
  }

  // Owners finish or release their units, and then a second passes.
  void tick() {
    for (bool has_acted = true; std::exchange(has_acted, false);) {
      for (const auto& [key, time] : run_times_) {
        const ObjectPtr each = engine().find(key);
        if (!each || !is_admitted(*each)) continue;
        if (*running_since(*each) + time <= now().wall) {
          remove(key);
        } else if (is_evicted(*each)) {
          release(key.name);
        } else {
          continue;
        }
        has_acted = true;
      }
    }
    std::erase_if(run_times_, [&](const auto& each) { return !engine().find(each.first); });
    pass(1s);
  }

 private:
  QueueBuilder some_queue(const std::string& name) {
    QueueBuilder built = cluster_queue(name);
    if (queues_ > 1) built.cohort(one_in(2) ? "root" : "inner");
    for (const char* flavor_name : {"f", "g"}) {
      for (const char* resource : {"cpu", "memory"}) {
        Limits limits;
        if (queues_ > 1 && one_in(4)) limits.borrowing = below(5);
        if (queues_ > 1 && one_in(4)) limits.lending = below(3);
        built.quota(flavor_name, resource, std::to_string(2 + below(4)), limits);
      }
      if (one_in(2)) break;
    }
    return built;
  }

  int queues_ = 0;
  int units_ = 0;
  std::map<Key, Duration> run_times_;
};

// Reads the plan after each step, and holds later plans and the admission to it.
class PlanWatch {
 public:
  explicit PlanWatch(World& world) : world_(world) {
    for (const auto& [key, object] : world.stored()) books_.put(key, object);
    world.on_change = [this](const Change& change) {
      books_.put(change.key(), change.type == ChangeType::Deleted ? nullptr : change.object);
      if (change.key().kind == Kind::Unit && change.cause != Cause::Waiting) follow(change);
    };
  }

  void look() {
    Forest& forest = books_.forest();
    Planner& planner = Planner::of(forest.in_tree(*forest.find_cluster_queue("q0")));
    ASSERT_TRUE(planner.update(books_, world_.now().wall, Budget(books_.meter(), 1'000'000)));
    const Plan* plan = planner.plan();
    if (promise_) {
      ASSERT_TRUE(plan != nullptr && order_of(*plan->unit) == promise_->first);
      EXPECT_LE(plan->start().value(), promise_->second) << plan->unit->key().name;
    }
    if (plan != nullptr) promise_ = {order_of(*plan->unit), plan->start().value()};
  }

  int kept = 0;
  int passed = 0;

 private:
  void follow(const Change& change) {
    const Object& changed = *change.object;
    if (!promise_) return;
    if (order_of(changed) == promise_->first && change.cause != Cause::Bookkeeping) {
      EXPECT_LE(world_.now().wall, promise_->second) << changed.key().name;
      promise_.reset();
      ++kept;
    } else if (is_pending(changed) && order_of(changed) < promise_->first) {
      promise_.reset();  // A higher priority has arrived, or a victim is back in its place.
    } else if (change.cause == Cause::Admitted && order_of(changed) > promise_->first) {
      ++passed;
    }
  }

  const World& world_;
  Books books_;
  std::optional<std::pair<QueueOrder, Timestamp>> promise_;
};

TEST(BackfillProperties, WithHonestTimesAPlannedStartNeverMovesLater) {
  int kept = 0;
  int passed = 0;
  for (unsigned seed = 0; seed < story_count() && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    const bool preempts = seed % 2 == 0;
    RandomSite site(seed, /*has_backfill=*/true, preempts);
    PlanWatch watch(site);
    for (int second = 0; second < 60 && !HasFailure(); ++second) {
      if (!site.one_in(4)) {
        UnitBuilder built = site.some_unit(site.one_in(3) ? 8 : 2);
        if (preempts && site.one_in(3)) built.priority(site.below(3) - 1);
        if (site.one_in(6)) built.pods(2, 1);
        const int limit = 1 + site.below(20);
        // Preempted runs would use a limit up.
        built.annotation(annotation::expected_duration, std::to_string(limit) + "s");
        if (!preempts) {
          built.with([=](UnitSpec& spec) { spec.maximum_execution_time_seconds = limit; });
        }
        site.submit_to_run_for(built, 1s * (site.one_in(2) ? limit : 1 + site.below(limit)));
      }
      watch.look();
      site.tick();
    }
    kept += watch.kept;
    passed += watch.passed;
  }
  EXPECT_GT(kept, story_count());
  EXPECT_GT(passed, story_count());
}

// Three large units arrive at a busy site, and then small ones for as long as any of those waits.
// They declare nothing, the truth, or too little. True if all three get their turn.
bool large_units_get_their_turn(unsigned seed, bool has_backfill) {
  constexpr int run_seconds_max = 6;
  constexpr std::size_t waiting_min = 6;
  // Each unit ahead, and each large one, waits for at most two runs of others, and runs itself.
  constexpr int seconds_max = (waiting_min + 3) * 3 * (run_seconds_max + 1);
  RandomSite site(seed, has_backfill, /*preempts=*/false);
  const auto submit = [&](UnitBuilder built) {
    const int seconds = 2 + site.below(run_seconds_max - 1);
    if (seed % 4 != 0 && !site.one_in(4)) {
      const int declared = seed % 4 == 1 ? site.below(seconds) : seconds;
      built.annotation(annotation::expected_duration, std::to_string(declared) + "s");
    }
    site.submit_to_run_for(built, 1s * seconds);
    return built.object().key().name;
  };
  const auto keep_busy = [&] {
    while (site.units_in(Phase::Pending).size() < waiting_min) submit(site.some_unit(1));
  };
  keep_busy();
  std::vector<Text> large;
  while (large.size() < 3) {
    large.push_back(submit(site.some_unit(8)));
    if (site.state(large.back()) != "pending ExceedsMaxQuota") continue;
    site.remove(unit_key(large.back()));
    large.pop_back();
  }
  for (int second = 0; second < seconds_max && !large.empty(); ++second) {
    site.tick();
    keep_busy();
    std::erase_if(large,
                  [&](const Text& name) { return !site.state(name).starts_with("pending"); });
  }
  return large.empty();
}

TEST(BackfillProperties, UnderEndlessSmallArrivalsEveryUnitThatCanFitIsAdmitted) {
  bool one_starves_without = false;
  for (unsigned seed = 0; seed < story_count() && !HasFailure(); ++seed) {
    EXPECT_TRUE(large_units_get_their_turn(seed, true)) << "seed " << seed;
    one_starves_without = one_starves_without || !large_units_get_their_turn(seed, false);
  }
  EXPECT_TRUE(one_starves_without);
}

}  // namespace
}  // namespace sluice::test
