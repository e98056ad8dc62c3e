#include <filesystem>
#include <random>

#include "tests/net/service/fixture.h"
#include "tests/support/disk/faulty_disk.h"

namespace sluice::test {
namespace {

class Recovery : public ServiceTest {
 protected:
  Recovery() { store_options.disk = disk.disk(); }

  State state() const { return service->health().state; }

  FaultyDisk disk;
};

// The write fails at its first call, where its bytes are torn, and then at its sync.
TEST_F(Recovery, AFailedWriteIsShownOnlyIfRecoveryFindsIt) {
  for (const std::uint64_t calls : {0, 1, 2}) {
    SCOPED_TRACE(calls);
    Recorder subscriber;
    watch(subscriber, {});
    disk.fail_log_after(calls);
    executor.hold(Lane::Commit);
    const auto written = run(submit(create(unit("a").cpu(4))));
    const auto behind = submit(create(unit("behind").cpu(5)));
    const auto read = get(unit_key("a"));
    executor.hold(Lane::Commit, false);
    executor.pass(1s);

    const bool was_answered = written.ok();
    if (!was_answered) {
      EXPECT_EQ(written.code(), Code::OutcomeUnknown);
      EXPECT_THAT(subscriber.calls, IsEmpty());
    }
    EXPECT_EQ(behind.code(), Code::OutcomeUnknown);
    EXPECT_EQ(read.code(), Code::Unavailable);
    EXPECT_EQ(state(), State::Recovering);
    EXPECT_EQ(run(submit(create(unit("refused")))).code(), Code::Unavailable);

    disk.mend();
    executor.pass(5s);
    ASSERT_EQ(state(), State::Ready);
    const bool survived = phase("a") == Phase::Admitted;
    EXPECT_TRUE(survived || !was_answered);
    EXPECT_EQ(books().admitted_workloads, survived ? 1 : 0);
    EXPECT_EQ(phase("behind"), std::nullopt);
    if (survived) commit(erase("a"));
    executor.pass(2s);
    EXPECT_TRUE(subscriber.has_all_up_to(head()));
  }
}

TEST_F(Recovery, WhateverWasShownSurvivesALossOfPowerAtAnyCall) {
  for (int calls = 0; calls < 10; ++calls) {
    SCOPED_TRACE(calls);
    const std::string prefix = "r" + std::to_string(calls) + "-";
    std::vector<Answer<Receipt>> answers;
    Revision seen{};
    {
      Recorder subscriber;
      watch(subscriber, {});
      disk.fail_after(calls);
      while (state() == State::Ready) {
        answers.push_back(run(submit(many_units(prefix + std::to_string(answers.size()), 2))));
        executor.pass(200ms);
      }
      if (!subscriber.revisions.empty()) seen = subscriber.revisions.back();
    }
    crash();
    disk.lose_power();
    start();

    ASSERT_EQ(state(), State::Ready) << stopped.message();
    EXPECT_GE(head(), seen);
    for (std::size_t index = 0; index < answers.size(); ++index) {
      const bool is_there = phase(prefix + std::to_string(index) + "0").has_value();
      EXPECT_EQ(is_there, phase(prefix + std::to_string(index) + "1").has_value());
      EXPECT_TRUE(is_there || !answers[index].ok());
    }
  }
}

// The first call tears the write; at the second, its bytes have reached the file.
TEST_F(Recovery, AUnitWhoseAdmissionFailedToBeWrittenIsNeitherLostNorCountedTwice) {
  commit({{create(unit("first").cpu(4)), create(unit("a").cpu(4))}});
  for (const std::uint64_t calls : {0, 1}) {
    // The first write to a new log makes more calls.
    commit(set_flag("first", calls == 0 ? Truth::True : Truth::False));
    executor.pass(2s);
    Recorder subscriber;
    watch(subscriber, {units()});
    disk.fail_log_after(calls);
    const auto admitting = submit(finish("first"));
    EXPECT_EQ(run(get(unit_key("a"))).code(), Code::Unavailable);
    EXPECT_EQ(admitting.code(), Code::OutcomeUnknown);
    EXPECT_THAT(subscriber.calls, IsEmpty());

    disk.mend();
    executor.pass(5s);
    EXPECT_EQ(phase("a"), calls == 0 ? Phase::Pending : Phase::Admitted);
    EXPECT_EQ(phase("first"), calls == 0 ? Phase::Admitted : Phase::Finished);
    EXPECT_EQ(books().pending_workloads, calls == 0 ? 1 : 0);
    EXPECT_EQ(reserved_cores(), 4);
  }
}

TEST_F(Recovery, ACommitThatAdmitsSeveralUnitsSurvivesWholeOrNotAtAll) {
  commit(working_queue(cluster_queue("q").cpu(0)));
  commit(many_units("u", 3));
  executor.pass(2s);
  const Revision before = head();
  const auto admitted_in_history = [&](std::string_view name) {
    const Answer<api::HistoryPage> history;
    session->call(api::History{unit_key(name)}, history);
    return run(history).value().entries.back().change.cause == Cause::Admitted;
  };

  // The power fails at the write and then at the sync, and ever more of the write is left.
  for (std::uint64_t step = 0; head() == before; ++step) {
    disk.fail_after(std::min<std::uint64_t>(step, 1));
    ASSERT_EQ(run(submit(upsert(cluster_queue("q").cpu(15)))).code(), Code::OutcomeUnknown);
    crash();
    disk.lose_power(step * 100);
    start();

    const bool survived = head() > before;
    EXPECT_EQ(reserved_cores(), survived ? 15 : 0);
    for (const char* name : {"u0", "u1", "u2"}) {
      EXPECT_EQ(phase(name), survived ? Phase::Admitted : Phase::Pending);
      EXPECT_EQ(admitted_in_history(name), survived);
    }
    EXPECT_TRUE(step > 1 || !survived);
  }
}

TEST_F(Recovery, AFailedTrimIsMadeUpForWithoutHelp) {
  crash();
  store_options.retention.bytes_max = limits::mib;
  start();
  commit(many_units("u", 100));
  std::mt19937_64 noise;
  const auto update_each_unit = [&](int times) {
    for (; times > 0; --times) {
      Transaction updates;
      for (int index = 0; index < 100; ++index) {
        const Condition seen{"Seen", Truth::True, "Seen", to_string(Uid{noise(), noise()})};
        updates.operations.emplace_back(unit_key("u" + std::to_string(index)),
                                        op::SetCondition{seen});
      }
      commit(updates);
    }
  };
  executor.hold(Lane::Maintenance);
  update_each_unit(1'000);
  const Revision floor = service->health().floor;
  const Revision missed = head();
  disk.fail_after(0, FaultyDisk::Fault::InputOutput, /*failures=*/1);
  executor.hold(Lane::Maintenance, false);
  executor.run_until_idle();
  ASSERT_TRUE(disk.has_failed() && service->health().floor == floor);

  executor.pass(5s);
  update_each_unit(9'000);
  EXPECT_GT(service->health().floor, missed);
  // The log and each table's newest file; a million updates take more than this.
  EXPECT_LT(disk.disk()->size(store_options.directory), 48 * limits::mib);
  crash();
  const storage::JournalPosition end = storage::Store::open(store_options).value()->head();
  EXPECT_GT(end.bytes, 48 * limits::mib);
}

TEST_F(Recovery, BacksOffAndKeepsWaitsAndLeases) {
  commit({{create(unit("job").cpu(4).claimable()), create(unit("next").cpu(4))}});
  const ObjectPtr job = commit({unit_key("job"), op::Claim{"worker", 10s}}).results.at(0).object;
  const auto admitted = wait("next", Phase::Admitted);
  const auto brief = wait("next", Phase::Admitted, 20s);
  disk.fail_after(0, FaultyDisk::Fault::NoSpace);
  run(submit(create(unit("a"))));

  const std::size_t before = executor.jobs_given(Lane::Commit);
  executor.pass(30s);
  EXPECT_LT(executor.jobs_given(Lane::Commit) - before, 50U);
  EXPECT_THAT(service->health().reason, HasSubstr("recovering from a failed write"));
  EXPECT_EQ(brief.code(), Code::Timeout);

  disk.mend();
  executor.pass(5s);
  EXPECT_THAT(log.back(), HasSubstr("recovered"));
  EXPECT_FALSE(admitted.came());
  commit({job->key(), op::Finish{}, {.epoch = job->status_as<UnitStatus>().epoch}});
  EXPECT_TRUE(admitted.ok());
}

TEST_F(Recovery, AFullDiskRefusesCreationsOnly) {
  commit(create(unit("a")));
  crash();
  store_options.reserve_bytes = limits::mib;
  disk.report_free_bytes(limits::mib);
  start();
  EXPECT_THAT(run(submit(create(unit("b")))).message(), HasSubstr("disk is full"));
  commit({{finish("a"), erase("a")}});

  disk.report_free_bytes(std::nullopt);
  EXPECT_TRUE(run(submit(create(unit("b")))).ok());
}

TEST_F(Recovery, StopsIfAnotherStoreHasTakenThePlaceOfItsOwn) {
  disk.fail_after(0);
  run(submit(create(unit("a"))));
  std::filesystem::remove_all(store_options.directory);
  disk.mend();
  executor.pass(5s);
  EXPECT_THAT(stopped.message(), HasSubstr("no longer holds store"));
}

TEST_F(Recovery, AFailureDuringTheDrainIsAnsweredAndReported) {
  const auto written = submit(create(unit("a")));
  service->drain();
  disk.fail_after(0);
  EXPECT_EQ(run(written).code(), Code::OutcomeUnknown);
  EXPECT_TRUE(stopped.code());
}

TEST_F(Recovery, ADrainEndsTheRetries) {
  disk.fail_after(0);
  run(submit(create(unit("a"))));
  service->drain();
  executor.pass(1min);
  EXPECT_THAT(stopped.message(), HasSubstr("before the store had recovered"));
  EXPECT_EQ(executor.timer(), std::nullopt);
}

}  // namespace
}  // namespace sluice::test
