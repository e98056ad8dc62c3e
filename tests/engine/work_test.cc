// How much the engine does for large inputs, as its budgets count it. `./dev bench heavy` has the
// times that go with these.

#include <fmt/core.h>

#include "engine/books/budget.h"
#include "tests/engine/world.h"

namespace sluice::test {
namespace {

// A transaction's own operations aside.
constexpr std::int64_t slice_work_max = 8 * WorkMeter::amount(Work::Change, 256);

// An engine that advances only when it is told to.
class Metered {
 public:
  explicit Metered(const EngineOptions& options = {}) : engine_(options) {
    settle();
    apply({{upsert(flavor("f")), upsert(flavor("g"))}});
  }

  void apply(const Transaction& transaction) {
    const Result<Outcome> outcome = engine_.apply(transaction, now_);
    ASSERT_TRUE(outcome) << to_string(outcome.error());
  }
  void apply(const Operation& operation) { apply(Transaction{{operation}}); }

  void advance() {
    const std::int64_t before = work();
    engine_.advance(now_);
    EXPECT_LE(work() - before, slice_work_max);
  }
  bool is_busy() const { return engine_.next_deadline().value_or(Instant::max()) <= now_.steady; }
  void settle() {
    while (is_busy()) advance();
  }
  void run(const Transaction& transaction) {
    apply(transaction);
    settle();
  }

  // Runs what `add` gives for each number below `count`, as one transaction.
  void run_each(int count, const std::function<void(int, Transaction&)>& add) {
    run(each(count, add));
  }
  static Transaction each(int count, const std::function<void(int, Transaction&)>& add) {
    Transaction all;
    for (int i = 0; i < count; ++i) add(i, all);
    return all;
  }

  std::int64_t work() const { return engine_.work(); }
  std::int64_t work_of(const Transaction& transaction) {
    const std::int64_t before = work();
    run(transaction);
    return work() - before;
  }

  Phase phase(std::string_view name) const { return phase_of(*engine_.find(unit_key(name))); }
  std::vector<Key> units_in(Phase wanted) const {
    std::vector<Key> found;
    engine_.scan({Kind::Unit}, [&](const ObjectPtr& each) {
      if (phase_of(*each) == wanted) found.push_back(each->key());
      return true;
    });
    return found;
  }
  std::int64_t release_all() {
    Transaction releases;
    for (const Key& key : units_in(Phase::Evicting))
      releases.operations.emplace_back(key, op::Release{});
    std::int64_t total = 0;
    for (const Operation& one : releases.operations) total += work_of({{one}});
    return total;
  }
  Engine& engine() { return engine_; }

 private:
  Engine engine_;
  Now now_{Timestamp(1'800'000'000s), Instant(1000s)};
};

std::string nth(const char* prefix, int i, int j = 0) {
  return fmt::format("{}{}-{}", prefix, i, j);
}

void add_queue(Transaction& to, const QueueBuilder& queue) {
  const Text& name = queue.object().key().name;
  to.operations.insert(to.operations.end(), {upsert(queue), upsert(local_queue(name, name))});
}

Transaction with_fair_sharing(bool fair) {
  Settings values;
  if (fair) values.fair_sharing = FairSharingSettings{};
  return {{upsert(settings(values))}};
}

void expect_linear(const std::function<std::int64_t(int)>& work_at, int small) {
  EXPECT_LE(work_at(10 * small), 15 * work_at(small));
}

UnitBuilder dependent(std::string_view name, const List<Text>& after) {
  return unit(name).with([&](UnitSpec& spec) { spec.start = StartRule{.after = after}; });
}

TEST(CountedDependencies, TenThousandAreToldInSlices) {
  for (const bool is_chain : {false, true}) {
    Metered site;
    site.run(working_queue(cluster_queue("q").cpu(1)));
    site.apply(create(unit(nth("u", 0))));
    site.run_each(10'000, [&](int i, Transaction& to) {
      to.operations.push_back(create(dependent(nth("u", i + 1), {nth("u", is_chain ? i : 0)})));
    });
    const std::int64_t before = site.work();
    site.apply({unit_key(nth("u", 0)), is_chain ? Action(op::Fail{}) : op::Finish{}});
    EXPECT_LE(site.work() - before, slice_work_max);
    site.settle();
    EXPECT_EQ(site.units_in(is_chain ? Phase::Finished : Phase::Admitted).size(),
              is_chain ? 10'001 : 10'000);
  }
}

TEST(CountedDependencies, WaitingForTenThousandCostsEachOfThemLittle) {
  const auto work_at = [](int count) {
    Metered site;
    site.run(working_queue(cluster_queue("q").cpu(1)));
    List<Text> names;
    site.run_each(count, [&](int i, Transaction& to) {
      names.push_back(nth("u", i));
      to.operations.push_back(create(unit(names.back())));
    });
    EXPECT_LE(site.work_of({{create(dependent("last", names))}}), slice_work_max);
    const std::int64_t work = site.work_of(Metered::each(count, [&](int i, Transaction& to) {
      to.operations.emplace_back(unit_key(nth("u", i)), op::Finish{});
    }));
    EXPECT_EQ(site.phase("last"), Phase::Admitted);
    return work;
  };
  expect_linear(work_at, 1000);
}

class WithOrWithoutFairSharing : public ::testing::TestWithParam<bool> {};
INSTANTIATE_TEST_SUITE_P(CountedWork, WithOrWithoutFairSharing, ::testing::Bool());

TEST_P(WithOrWithoutFairSharing, ManyStrictQueuesReclaimAtOnce) {
  const auto work_at = [](int queues) {
    Metered site;
    site.run(with_fair_sharing(GetParam()));
    site.apply(upsert(priority_class("late", 0)));
    site.run_each(queues, [](int i, Transaction& to) {
      add_queue(to, cluster_queue(nth("q", i))
                        .cohort("c")
                        .cpu(4)
                        .strict()
                        .reclaims(PreemptionPolicy::LowerPriority));
    });
    for (const int side : {0, 1}) {
      site.run_each(queues / 2 * (side == 0 ? 8 : 4), [&](int n, Transaction& to) {
        const int queue = n % (queues / 2) * 2 + side;
        UnitBuilder built = unit(nth("u", n, side)).in(nth("q", queue)).cpu(1);
        to.operations.push_back(create(side == 0 ? built : built.priority_class("late")));
      });
    }
    const std::int64_t work = site.work_of({{upsert(priority_class("late", 10))}});
    EXPECT_EQ(site.units_in(Phase::Evicting).size(), queues / 2);
    return work + site.release_all();
  };
  expect_linear(work_at, 20);
}

TEST_P(WithOrWithoutFairSharing, AFinishAndItsAdmissionCostTheSameInAnyCohort) {
  for (const bool reclaims : {false, true}) {
    const auto work_at = [&](int queues) {
      Metered site;
      site.run(with_fair_sharing(GetParam()));
      site.apply(upsert(cohort("c").cpu(queues + queues / 2)));
      site.run_each(queues, [&](int i, Transaction& to) {
        QueueBuilder built = cluster_queue(nth("q", i)).cohort("c").cpu(1);
        add_queue(to, reclaims ? built.reclaims().preempts() : built);
      });
      site.run_each(8 * queues, [&](int n, Transaction& to) {
        to.operations.push_back(create(unit(nth("u", n)).in(nth("q", n % queues)).cpu(1)));
      });
      std::vector<Key> running = site.units_in(Phase::Admitted);
      running.resize(20);
      std::int64_t work = 0;
      for (const Key& key : running) work += site.work_of({{{key, op::Finish{}}}});
      EXPECT_EQ(site.units_in(Phase::Admitted).size(), 2 * queues + queues / 2);
      return work;
    };
    EXPECT_LE(work_at(200), 2 * work_at(10)) << reclaims;
  }
}

// Each is too large in one of three resources, so that no two of them are ruled out together.
void add_misfits(Metered& site, int count, int sizes) {
  Transaction queue;
  add_queue(
      queue,
      cluster_queue("deep").cohort("c").cpu(2).quota("f", "memory", "2").quota("f", "gpu", "2"));
  site.run(queue);
  site.run_each(count, [&](int n, Transaction& to) {
    const auto amount = [&](int own) { return std::to_string(n % 3 == own ? 3 + n % sizes : 1); };
    to.operations.push_back(create(unit(nth("m", n))
                                       .in("deep")
                                       .request("cpu", amount(0))
                                       .request("memory", amount(1))
                                       .request("gpu", amount(2))));
  });
}

TEST_P(WithOrWithoutFairSharing, ABacklogCostsASiblingWithItsOwnFlavorNothing) {
  const auto work_at = [](int backlog) {
    Metered site;
    site.run(with_fair_sharing(GetParam()));
    add_misfits(site, backlog, backlog);
    Transaction sibling;
    add_queue(sibling, cluster_queue("q").cohort("c").quota("g", "cpu", "1"));
    site.run(sibling);
    site.run({{create(unit("first").cpu(1))}});
    site.apply({unit_key("first"), op::Finish{}});
    const std::int64_t before = site.work();
    site.apply(create(unit("second").cpu(1)));
    EXPECT_EQ(site.phase("second"), Phase::Admitted);
    return site.work() - before;
  };
  EXPECT_EQ(work_at(1500), work_at(15));
}

TEST(CountedWork, UnitsOfOneSizeAreJudgedOnce) {
  const auto work_at = [](int backlog) {
    Metered site;
    add_misfits(site, backlog, 50);
    return site.work_of({{create(unit("fits").in("deep").cpu(1))}});
  };
  EXPECT_LE(work_at(1500), 2 * work_at(150));
}

TEST(CountedWork, ASearchEndsWhileUsageKeepsChanging) {
  Metered site({.cascade_changes_max = 16});
  add_misfits(site, 1500, 1500);
  site.run({{create(unit("running").in("deep").pods(100).request("cpu", "10m"))}});
  site.apply(create(unit("last").in("deep").request("cpu", "1010m").request("memory", "1")));
  int slices = 0;
  for (; site.phase("last") == Phase::Pending; ++slices) {
    ASSERT_LT(slices, 30);
    site.apply({unit_key("running"), op::SetReclaimable{{"main", slices + 1}}});
    if (site.phase("last") == Phase::Pending) site.advance();
  }
  EXPECT_GT(slices, 1) << "the search was too short to show anything";
}

TEST(CountedWork, ManyPreemptorsInOneQueue) {
  for (const bool by_usage : {false, true}) {
    const auto work_at = [&](int count) {
      Metered site;
      QueueBuilder queue = cluster_queue("q").cpu(count).preempts();
      if (by_usage) {
        site.apply(
            upsert(settings({.admission_fair_sharing = AdmissionFairSharingSettings{1h, 5min}})));
        queue.with([](ClusterQueueSpec& spec) {
          spec.admission_scope = {AdmissionMode::UsageBasedAdmissionFairSharing};
        });
      }
      site.apply(upsert(queue));
      site.run_each(10, [](int i, Transaction& to) {
        to.operations.push_back(upsert(local_queue(nth("l", i), "q")));
      });
      const auto units = [&](int priority) {
        return Metered::each(count, [&](int n, Transaction& to) {
          to.operations.push_back(
              create(unit(nth("u", n, priority)).in(nth("l", n % 10)).cpu(1).priority(priority)));
        });
      };
      site.run(units(0));
      const std::int64_t work = site.work_of(units(1));
      EXPECT_EQ(site.units_in(Phase::Evicting).size(), count);
      return work + site.release_all();
    };
    expect_linear(work_at, 40);
  }
}

TEST_P(WithOrWithoutFairSharing, UnitsThatCannotPreemptCostLittle) {
  const auto in_many_queues = [](int queues) {
    Metered site;
    site.run(with_fair_sharing(GetParam()));
    site.run_each(queues, [](int i, Transaction& to) {
      add_queue(to, cluster_queue(nth("q", i)).cohort("c").cpu(4).reclaims().preempts());
      for (int j = 0; j < 3 + i % 2 * 2; ++j) {
        to.operations.push_back(create(unit(nth("r", i, j)).in(nth("q", i)).cpu(1)));
      }
    });
    return site.work_of(Metered::each(queues, [](int i, Transaction& to) {
      to.operations.push_back(create(unit(nth("w", i)).in(nth("q", i)).cpu(2)));
    }));
  };
  expect_linear(in_many_queues, 20);

  // Each lacks one CPU even if all that is borrowed comes back.
  const auto against_many_victims = [](int count) {
    Metered site;
    site.run(with_fair_sharing(GetParam()));
    site.run_each(2, [&](int i, Transaction& to) {
      add_queue(
          to,
          cluster_queue(nth("q", i)).cohort("c").cpu(count).quota("f", "memory", "1Gi").reclaims());
    });
    site.run_each(2 * count, [](int n, Transaction& to) {
      to.operations.push_back(create(unit(nth("r", n)).in(nth("q", 0)).cpu(1)));
    });
    return site.work_of(Metered::each(count, [&](int n, Transaction& to) {
      to.operations.push_back(create(
          unit(nth("w", n)).in(nth("q", 1)).cpu(count + 1).request("memory", std::to_string(n))));
    }));
  };
  expect_linear(against_many_victims, 30);
}

class WithBackfill : public ::testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(CountedWork, WithBackfill, ::testing::Values("arrival", "shortest"));

// One CPU is free, a unit waits for all of them, and behind it units that are each too long.
TEST_P(WithBackfill, PassingCostsTheSameHoweverManyRunAndWait) {
  const auto work_at = [](int count) {
    Metered site;
    site.run(
        working_queue(cluster_queue("q").cpu(count + 1).annotation("sluice/backfill", GetParam())));
    site.run_each(count, [](int n, Transaction& to) {
      to.operations.push_back(create(limited(nth("r", n), 100 + n).cpu(1)));
    });
    site.run({{create(unit("wide").cpu(count + 1))}});
    site.run_each(count, [](int n, Transaction& to) {
      const std::string size = std::to_string(1 + n % 1000) + "m";
      to.operations.push_back(create(limited(nth("w", n), 100'000 - n).request("cpu", size)));
    });
    std::int64_t work = 0;
    for (int n = 0; n < 10; ++n) {
      work += site.work_of({{create(limited(nth("s", n), 50).cpu(1))}});
      EXPECT_EQ(site.units_in(Phase::Admitted).size(), count + 1);
      work += site.work_of({{{unit_key(nth("s", n)), op::Finish{}}}});
      work += site.work_of({{create(limited(nth("l", n), 200'000).cpu(1))}});
    }
    EXPECT_EQ(site.units_in(Phase::Admitted).size(), count);
    return work;
  };
  EXPECT_LE(work_at(2000), 2 * work_at(20));
}

TEST_P(WithBackfill, APlanOverManyUnitsIsMadeInSlices) {
  constexpr int count = 3000;
  Metered site({.cascade_changes_max = 16});
  site.run(
      working_queue(cluster_queue("q").cpu(count + 1).annotation("sluice/backfill", GetParam())));
  site.run_each(count, [](int n, Transaction& to) {
    to.operations.push_back(create(limited(nth("r", n), 100 + n).cpu(1)));
  });
  std::int64_t before = site.work();
  site.apply({{create(unit("wide").cpu(count + 1)), create(limited("short", 50).cpu(1))}});
  for (; site.is_busy(); site.advance()) {
    ASSERT_LE(site.work() - std::exchange(before, site.work()),
              WorkMeter::amount(Work::Change, 64));
  }
  EXPECT_EQ(site.phase("short"), Phase::Admitted);
}

// In every queue a unit of 2 CPUs runs, and units of 3, 2 and 1 wait unless a plan lets them pass.
TEST_P(WithBackfill, AFinishAndItsAdmissionCostTheSameInAnyCohort) {
  for (const bool on_cohort : {false, true}) {
    const auto work_at = [&](int queues) {
      Metered site;
      if (on_cohort) site.apply(upsert(cohort("c").annotation("sluice/backfill", GetParam())));
      site.run_each(queues, [&](int i, Transaction& to) {
        QueueBuilder built = cluster_queue(nth("q", i)).cohort("c").cpu(3, {.borrowing = 0});
        add_queue(to, on_cohort ? built : built.annotation("sluice/backfill", GetParam()));
      });
      site.run_each(4 * queues, [&](int n, Transaction& to) {
        const int turn = n / queues;
        UnitBuilder built = limited(nth("u", n % queues, turn), 1000 * (1 + turn) + n);
        to.operations.push_back(
            create(built.in(nth("q", n % queues)).cpu(turn < 3 ? 2 + turn % 2 : 1)));
      });
      std::int64_t work = 0;
      for (int i = 1; i < 10; ++i) {
        work += site.work_of({{{unit_key(nth("u", i, 0)), op::Finish{}}}});
        EXPECT_EQ(site.phase(nth("u", i, on_cohort ? 2 : 1)), Phase::Admitted);
      }
      return work;
    };
    EXPECT_LE(work_at(200), 2 * work_at(20)) << on_cohort;
  }
}

TEST_P(WithBackfill, IdleQuotaThatACohortKeepsCostsItsQueuesNothing) {
  const auto work_at = [](int queues) {
    Metered site;
    site.apply(upsert(cohort("c").annotation("sluice/backfill", GetParam())));
    site.run_each(queues, [](int i, Transaction& to) {
      add_queue(to, cluster_queue(nth("q", i)).cohort("c").cpu(1));
      to.operations.push_back(create(limited(nth("r", i), 100 + i).in(nth("q", i)).cpu(1)));
    });
    site.run({{create(unit("wide").in(nth("q", 0)).cpu(queues))}});
    site.run_each(queues, [](int i, Transaction& to) {
      to.operations.push_back(create(limited(nth("w", i), 100'000 + i).in(nth("q", i)).cpu(1)));
    });
    const auto finish = [&](int i) {
      return site.work_of({{{unit_key(nth("r", i)), op::Finish{}}}});
    };
    finish(0);
    std::int64_t work = 0;
    for (int i = 1; i < 10; ++i) work += finish(i);
    EXPECT_EQ(site.units_in(Phase::Admitted).size(), queues - 10);
    return work;
  };
  EXPECT_LE(work_at(200), 2 * work_at(20));
}

TEST(CountedWork, ATransactionBuildsATreeOnce) {
  const auto work_at = [](int queues) {
    return Metered().work_of(Metered::each(queues, [](int i, Transaction& to) {
      add_queue(to, cluster_queue(nth("q", i)).cohort(nth("c", i / 10)).cpu(1));
      to.operations.push_back(upsert(cohort(nth("c", i / 10)).parent("root")));
    }));
  };
  expect_linear(work_at, 30);
}

TEST(CountedWork, MoreQuotaForManyLocalQueues) {
  const auto work_at = [](int count) {
    Metered site;
    site.apply(upsert(cluster_queue("q").cpu(0)));
    site.run_each(count, [](int i, Transaction& to) {
      to.operations.push_back(upsert(local_queue(nth("l", i), "q")));
      to.operations.push_back(create(unit(nth("u", i)).in(nth("l", i)).cpu(1)));
    });
    const std::int64_t work = site.work_of({{upsert(cluster_queue("q").cpu(count))}});
    EXPECT_EQ(site.units_in(Phase::Admitted).size(), count);
    return work;
  };
  expect_linear(work_at, 50);
}

TEST(CountedWork, ALongCascadeHoldsUpNoOtherTree) {
  Metered site;
  site.apply(upsert(priority_class("bulk", 0)));
  site.run(working_queue(cluster_queue("busy").cpu(0)));
  site.run(working_queue(cluster_queue("q").cpu(1)));
  site.run_each(2000, [](int n, Transaction& to) {
    to.operations.push_back(create(unit(nth("u", n)).in("busy").cpu(1).priority_class("bulk")));
  });
  site.apply(upsert(priority_class("bulk", 1)));
  site.apply(create(unit("first").cpu(1)));
  site.apply(create(unit("second").cpu(1)));
  EXPECT_EQ(site.phase("first"), Phase::Admitted);
  const ObjectPtr second = site.engine().find(unit_key("second"));
  EXPECT_NE(find_condition(conditions_of(*second), "QuotaReserved"), nullptr);
  EXPECT_EQ(site.engine().find(unit_key(nth("u", 1999)))->spec_as<UnitSpec>().priority, 0);
  site.settle();
  EXPECT_EQ(site.engine().find(unit_key(nth("u", 1999)))->spec_as<UnitSpec>().priority, 1);
}

TEST(CountedWork, ALongCascadeHoldsUpOnlyTheQueuesThatCompeteWithIt) {
  Metered site;
  Transaction setting{{upsert(priority_class("bulk", -1))}};
  add_queue(setting, cluster_queue("busy").cohort("c").cpu(0));
  add_queue(setting, cluster_queue("rival").cohort("c").cpu(0));
  add_queue(setting, cluster_queue("apart").cohort("c").quota("g", "cpu", "1"));
  setting.operations.push_back(upsert(cohort("c").cpu(1)));
  site.run(setting);
  site.run({{create(unit("running").in("rival").cpu(1))}});
  site.run_each(2000, [](int n, Transaction& to) {
    to.operations.push_back(create(unit(nth("u", n)).in("busy").cpu(1).priority_class("bulk")));
  });
  site.apply(upsert(priority_class("bulk", 1)));
  site.apply({{create(unit("a").in("apart").cpu(1)),
               create(unit("b").in("rival").cpu(1)),
               {unit_key("running"), op::Finish{}}}});
  EXPECT_EQ(site.phase("a"), Phase::Admitted);
  site.settle();
  EXPECT_EQ(site.phase("b"), Phase::Pending);
  EXPECT_EQ(site.phase(nth("u", 0)), Phase::Admitted);
}

}  // namespace
}  // namespace sluice::test
