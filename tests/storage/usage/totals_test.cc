
#include <fmt/core.h>

#include <filesystem>
#include <sstream>

#include "engine/engine.h"
#include "storage/offline/backup.h"
#include "storage/offline/compact.h"
#include "storage/offline/import.h"
#include "storage/offline/read_only.h"
#include "storage/offline/repair.h"
#include "storage/offline/restore.h"
#include "storage/offline/verify.h"
#include "storage/snapshot_usage.h"
#include "storage/usage/table.h"
#include "tests/storage/fixture.h"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;

// A real engine over a store, with eight cores for the queue "q" of the namespaces `default` and
// "other". The oracle samples the engine's own books whenever time passes.
class Usage : public StoreTest {
 protected:
  Usage() {
    must(run(working_queue(cluster_queue("q").cpu(8).preempts())));
    must(run({{create(local_queue("q", "q").in_namespace("other"))}}));
    must(run({{create(local_queue("r", "q"))}}));
  }

  Result<> run(const Transaction& transaction) {
    const auto outcome = engine_.apply(transaction, now_);
    SLUICE_TRY(outcome);
    note(outcome->changes);
    while (engine_.next_deadline() <= now_.steady && engine_.next_deadline()) {
      note(engine_.advance(now_));
    }
    return {};
  }
  void start_unit(const UnitBuilder& made) { must(run({{create(made)}})); }
  void act(std::string_view name, Action action) { must(run({{{unit_key(name), action}}})); }

  void pass(Duration time) {
    while (time > 0us) {
      const auto hour = std::chrono::floor<std::chrono::hours>(now_.wall);
      const Duration step = std::min(time, hour + 1h - now_.wall);
      engine_.scan({Kind::LocalQueue, {}, {}}, [&](const ObjectPtr& queue) {
        const ObjectPtr live = engine_.with_live_status(queue);
        for (const FlavorUsage& flavor : live->status_as<QueueStatus>().flavors_reservation) {
          sampled_[{queue->key(), hour}] += flavor.resources.front().total * step.count();
        }
        return true;
      });
      now_.wall += step;
      now_.steady += step;
      time -= step;
    }
  }

  void act_at_random() {
    const Key key =
        unit_key(fmt::format("u{}", random_() % 8), random_() % 2 ? "other" : "default");
    const std::array<Action, 7> actions{op::Finish{},
                                        op::Release{},
                                        op::Release{},
                                        op::Suspend{},
                                        op::Resume{},
                                        op::Delete{},
                                        op::SetReclaimable{{"main", 1}}};
    const ObjectPtr found = engine_.find(key);
    Operation operation{key, actions.at(random_() % actions.size())};
    if (!found) {
      operation = create(unit(key.name)
                             .in_namespace(key.ns)
                             .in(key.ns == "default" && random_() % 2 ? "r" : "q")
                             .cpu(1 + static_cast<int>(random_() % 2))
                             .pods(2)
                             .priority(static_cast<int>(random_() % 3)));
    } else if (phase_of(*found) == Phase::Finished) {
      operation.action = op::Delete{};
    }
    std::ignore = run({{operation}});  // Many make no sense, and are refused.
    pass(Duration(1 + random_() % Duration(40min).count()));
  }

  void sync() {
    if (!open_.empty()) must(store_->append(std::array{open_.encode(store_->head())}));
    open_.clear();
  }

  // "default/q cpu=2.5 admitted=1 mean=0s max=0s preempted=0", a line for each total.
  static std::string shown(const UsageReport& report) {
    std::string lines;
    for (const UsageTotal& total : report.totals) {
      lines += total.ns.str() + "/" + total.queue.str();
      for (const ResourceHours& used : total.resources) {
        lines += fmt::format(" {}={}", used.name.view(), used.hours);
      }
      lines += fmt::format(" admitted={} mean={} max={} preempted={}\n", total.admissions,
                           format_duration(total.wait_mean), format_duration(total.wait_max),
                           total.preemptions);
    }
    return lines;
  }
  Result<UsageReport> ask(const UsageQuery& query) {
    sync();
    storage::Snapshot found = snapshot();
    return report_usage(found, query, now_.wall);
  }
  std::string usage(const UsageQuery& query = {}) { return shown(must(ask(query))); }
  std::string usage_in(const std::string& path, Timestamp now) const {
    storage::Snapshot found = must(storage::open_read_only(path)).snapshot;
    EXPECT_EQ(must(verify(found)).findings, std::vector<std::string>());
    return shown(must(report_usage(found, {}, now)));
  }

  void expect_as_sampled(const UsageQuery& query) {
    const UsageReport report = must(ask(query));
    std::map<Key, double> expected;
    for (const auto& [at, amount] : sampled_) {
      if (amount == 0 || at.second < report.since || at.second >= report.until) continue;
      expected[at.first] += static_cast<double>(amount);
    }
    for (auto& [queue, amount] : expected) amount /= 3.6e12;
    std::map<Key, double> counted;
    for (const UsageTotal& total : report.totals) {
      if (total.resources.empty()) continue;
      counted[local_queue_key(total.queue, total.ns)] = total.resources.front().hours;
    }
    EXPECT_EQ(counted, expected);
  }

  std::string exported() {
    sync();
    std::string text;
    storage::Snapshot source = snapshot();
    must(write_export(source, source.head(), [&](std::string_view line) { text += line; }));
    return text;
  }
  Result<storage::Incarnation> import(const std::string& text) const {
    std::istringstream lines(text);
    std::string header;
    std::getline(lines, header);
    return storage::read_export("file", header, lines).and_then([&](storage::Export read) {
      return storage::import_objects(std::move(read), fresh_, now_.wall);
    });
  }

  Engine engine_{{.store_id = store_->id()}};
  Now now_{start, Instant(1s)};
  const std::string fresh_ = directory_ / "new";

 private:
  void note(const std::vector<Change>& changes) {
    if (!changes.empty()) open_.add(changes, now_.wall);
  }

  storage::Commit open_;
  std::map<std::pair<Key, Timestamp>, std::int64_t> sampled_;
};

TEST_F(Usage, ARunningUnitCountsWithoutAWriteAndWithinAnyRange) {
  pass(30min);
  start_unit(unit("long").cpu(2));
  pass(10h);
  EXPECT_EQ(usage(), "default/q cpu=20 admitted=1 mean=0s max=0s preempted=0\n");
  EXPECT_EQ(usage({start + 3h + 59min, start + 5h + 1min}),
            "default/q cpu=4 admitted=0 mean=0s max=0s preempted=0\n");
  act("long", op::Delete{});
  pass(5h);
  EXPECT_EQ(usage({start + 10h}), "default/q cpu=1 admitted=0 mean=0s max=0s preempted=0\n");
  EXPECT_EQ(usage({start + 11h}), "");
  EXPECT_TRUE(refused(ask({start + 2h, start + 1h}), Code::Invalid, "until"));
  EXPECT_TRUE(refused(ask({start + 99h}), Code::Invalid, "future"));
  EXPECT_EQ(usage({Timestamp::min(), Timestamp::max()}), usage());
}

TEST_F(Usage, AVictimIsChargedUntilReleasedAndWaitsAnewFromThen) {
  start_unit(unit("victim").cpu(8));
  pass(1h);
  start_unit(unit("urgent").in("r").cpu(8).priority(1));
  pass(15min);
  act("victim", op::Release{});
  pass(2h);
  act("urgent", op::Finish{});
  EXPECT_EQ(usage(),
            "default/q cpu=10 admitted=2 mean=1h max=2h preempted=1\n"
            "default/r cpu=16 admitted=1 mean=15m max=15m preempted=0\n");
  EXPECT_EQ(usage({.by = UsageGrouping::Namespace}),
            "default/ cpu=26 admitted=3 mean=45m max=2h preempted=1\n");
  EXPECT_EQ(usage({.namespaces = {"other"}}), "");
}

TEST_F(Usage, AClockThatStepsBackGivesNoNegativeHours) {
  pass(5h);
  start_unit(unit("a").cpu(1));
  now_.wall -= 2h;
  act("a", op::Finish{});
  pass(9h);
  EXPECT_EQ(usage(), "default/q admitted=1 mean=0s max=0s preempted=0\n");
}

TEST_F(Usage, ItEqualsTheBooksThroughFoldsTrimsAndPowerLosses) {
  for (int step = 0; step < 400 && !HasFailure(); ++step) {
    SCOPED_TRACE(step);
    act_at_random();
    if (random_() % 3 != 0) continue;
    sync();
    if (random_() % 3 == 0) must(store_->fold());
    if (random_() % 8 == 0) must(store_->trim(now_.wall + 20h));
    if (random_() % 12 == 0) {
      kill();
      disk_.lose_power();
      open();
    }
    const Timestamp since = start + Duration(random_()) * 99 % (now_.wall - start);
    expect_as_sampled({since});
    expect_as_sampled({since, since + 3h});
  }
  const std::string all = usage();
  stop();
  must(storage::compact(data(), {.age_max = {}}, now_.wall));
  EXPECT_EQ(usage_in(data(), now_.wall), all);
}

TEST_F(Usage, ARestoreHasTheTotalsOfItsPointEvenWithinACommit) {
  for (int step = 0; step < 40; ++step) act_at_random();
  sync();
  must(store_->trim(now_.wall + 24h));
  for (int step = 0; step < 20; ++step) act_at_random();
  start_unit(unit("running").cpu(1).priority(9));
  const Revision point = engine_.head();
  pass(1h);
  const Timestamp then = now_.wall;
  for (int step = 0; step < 20; ++step) act_at_random();
  const std::string until_then = usage({start, then});
  const std::string all = usage();

  storage::Snapshot source = snapshot();
  must(storage::back_up(source, directory_ / "backup"));
  EXPECT_EQ(usage_in(directory_ / "backup", now_.wall), all);
  must(storage::restore({directory_ / "backup", fresh_, point}, now_.wall));
  options_.directory = fresh_;
  open();
  EXPECT_EQ(usage({start, then}), until_then);
  EXPECT_NE(usage(), all);
  usage_in(fresh_, now_.wall);
}

TEST_F(Usage, AnExportKeepsEveryHourAndWhatIsRunning) {
  for (int step = 0; step < 60; ++step) act_at_random();
  must(import(exported()));
  pass(3h);
  EXPECT_EQ(usage_in(fresh_, now_.wall), usage());
}

TEST_F(Usage, WhereAnImportHasNoHoursItsRunningUnitsCountFromThen) {
  start_unit(unit("a").cpu(2));
  pass(5h);
  std::string text = exported();
  const std::size_t hours = text.find("{\"usage\"");
  const std::string line = text.substr(hours, text.find('\n', hours) + 1 - hours);
  EXPECT_TRUE(refused(import(std::string(text).insert(hours, line)), Code::Invalid, "twice"));
  must(import(text.erase(hours, line.size())));
  EXPECT_EQ(usage_in(fresh_, now_.wall + 1h),
            "default/q cpu=2 admitted=0 mean=0s max=0s preempted=0\n");
}

TEST_F(Usage, VerifyFindsAWrongHourAndRepairTakesTheOtherTables) {
  for (int step = 0; step < 30; ++step) act_at_random();
  const std::string all = usage();
  stop();
  const auto spoil = [&](storage::Table table) {
    const auto database =
        must(storage::Database::open(storage::Directory(data()), storage::Database::Access::Write));
    storage::Database::Batch batch(*database);
    must(write_usage(*database, batch, table, {{{start, "default", "q"}, {.preemptions = 1}}}));
    must(batch.write_unlogged());
    must(database->flush(table));
  };
  spoil(storage::Table::Current);
  storage::Snapshot spoilt = must(storage::open_read_only(data())).snapshot;
  EXPECT_TRUE(must(verify(spoilt)).findings.at(0).starts_with("the usage totals at revision"));
  EXPECT_TRUE(refused(storage::restore({data(), fresh_}, now_.wall), Code::Damaged, "usage"));
  EXPECT_TRUE(must(storage::repair(data(), fresh_, now_.wall)).damage.empty());
  EXPECT_EQ(usage_in(fresh_, now_.wall), all);

  spoil(storage::Table::Base);
  EXPECT_EQ(must(storage::repair(data(), directory_ / "again", now_.wall)).damage,
            std::vector<std::string>{"some hours of usage totals are lost"});
}

TEST_F(Usage, AReportTooLargeForAReplyIsRefusedWithAWayOut) {
  storage::Export many;
  for (int queue = 0; queue < 30'001; ++queue) {
    many.hours[{start, "default", fmt::format("q{}", queue)}].preemptions = 1;
  }
  must(storage::import_objects(std::move(many), fresh_, now_.wall));
  storage::Snapshot found = must(storage::open_read_only(fresh_)).snapshot;
  EXPECT_TRUE(refused(report_usage(found, {}, start + 1h), Code::TooLarge, "by namespace"));
  EXPECT_EQ(shown(must(report_usage(found, {.by = UsageGrouping::Namespace}, start + 1h))),
            "default/ admitted=0 mean=0s max=0s preempted=30001\n");
}

}  // namespace
}  // namespace sluice::test
