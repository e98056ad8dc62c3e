// Each case forges one thing in a sound history, and the checker for it must object.

#include "tests/simulation/checkers/checkers.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <stdexcept>

#include "tests/simulation/simulator/simulation.h"
#include "tests/support/builders.h"

namespace sluice::test {
namespace {

// One with a part of every kind.
const History& sound_history() {
  static const History found = [] {
    for (Plan plan{.seed = 1}; plan.seed < 100; ++plan.seed) {
      const Report report = simulate(plan);
      if (!report.breaches.empty()) throw std::runtime_error(replay_command(plan) + " fails");
      const History& first = report.histories.front();
      if (first.restore && first.requests.size() > 300 && !first.damages.empty()) return first;
    }
    throw std::runtime_error("no seed has a history with every part");
  }();
  return found;
}

template <class Range, class Test>
auto& first_of(Range& range, Test test) {
  const auto found = std::ranges::find_if(range, test);
  if (found == std::ranges::end(range)) throw std::runtime_error("there is nothing to forge");
  return *found;
}

class Forged : public testing::Test {
 protected:
  std::string verdict_of(decltype(check_books) checker) const {
    return checker(history, Timeline(history)).value_or("none");
  }

  Request& request_of(const storage::PastTransaction& transaction) {
    return first_of(history.requests, [&](const Request& each) {
      return each.client == transaction.origin.client &&
             each.sequence == transaction.origin.sequence;
    });
  }

  storage::PastTransaction& answered_write(std::size_t skipped = 0) {
    return first_of(history.journal, [&](const storage::PastTransaction& each) {
      return each.origin.client != Uid{} && request_of(each).success() && skipped-- == 0;
    });
  }

  // Sent and answered at that moment, with an empty page of that revision.
  void add_read(Tick moment, Revision shown) {
    history.requests.push_back({.client = {9, 9},
                                .asked = api::ListPage{{.kind = Kind::Lease}},
                                .attempts = {{moment, moment, Ending::Answered}},
                                .answer = Reply{shown},
                                .answered = moment});
  }

  std::vector<Delivery>& deliveries() {
    return first_of(history.subscriptions,
                    [](const Subscription& each) {
                      return each.deliveries.size() > 2 && !each.deliveries[0].events.empty();
                    })
        .deliveries;
  }

  template <class Edit>
  void edit(ObjectPtr& version, Edit how) {
    Object copy = *version;
    how(copy);
    version = std::make_shared<const Object>(std::move(copy));
  }

  Change& first_change(Kind kind, Cause cause) {
    const auto is_it = [&](const Change& each) {
      return each.key().kind == kind && each.cause == cause;
    };
    const auto has_it = [&](const auto& each) { return std::ranges::any_of(each.changes, is_it); };
    return first_of(first_of(history.journal, has_it).changes, is_it);
  }

  History history = sound_history();
};

using testing::HasSubstr;

TEST_F(Forged, AStartThatLacksAnObject) {
  Contents& found = history.starts.back().found.contents;
  found.erase(found.begin());
  EXPECT_THAT(verdict_of(check_durability), HasSubstr("is missing"));
}

TEST_F(Forged, AStaleRead) {
  const storage::PastTransaction& write = answered_write(5);
  add_read(request_of(write).answered + 1, Revision{number(write.changes[0].revision()) - 1});
  EXPECT_THAT(verdict_of(check_serializability), HasSubstr("explains the answer"));
}

TEST_F(Forged, AReadOfAWriteThatWasNotYetSent) {
  const storage::PastTransaction& write = answered_write(5);
  add_read(request_of(write).sent() - 1, write.changes.back().revision());
  EXPECT_THAT(verdict_of(check_serializability), HasSubstr("explains the answer"));
}

TEST_F(Forged, AnUnansweredWriteMayHaveHappenedButARefusedOneMayNot) {
  Request& write = request_of(answered_write());
  write.answer.reset();
  write.answered = never;
  EXPECT_EQ(verdict_of(check_serializability) + verdict_of(check_retries), "nonenone");

  write.answer = fail(Code::Conflict, "no");
  EXPECT_THAT(verdict_of(check_serializability), HasSubstr("does not give what was stored"));
  EXPECT_THAT(verdict_of(check_retries), HasSubstr("heard that it did not"));
}

TEST_F(Forged, ARetryThatTookEffectTwice) {
  answered_write(1).origin = answered_write(0).origin;
  EXPECT_THAT(verdict_of(check_retries), HasSubstr("took effect again"));
}

TEST_F(Forged, AWriteWithAnEarlierEpoch) {
  const Change& finish = first_change(Kind::Unit, Cause::Finished);
  const auto& stored = first_of(history.journal, [&](const storage::PastTransaction& each) {
    return each.changes.back().revision() >= finish.revision();
  });
  request_of(stored).asked =
      api::Transact{{{{finish.key(), op::Finish{}, {.epoch = Revision{1}}}}}};
  EXPECT_THAT(verdict_of(check_retries), HasSubstr("an epoch that had ended"));
}

TEST_F(Forged, ARepeatedEvent) {
  std::vector<Delivery>& heard = deliveries();
  heard.insert(heard.begin(), Delivery(heard.front()));
  EXPECT_THAT(verdict_of(check_watches), HasSubstr("not the next transaction's"));
}

TEST_F(Forged, ABookmarkAheadOfItsEvents) {
  std::vector<Delivery>& heard = deliveries();
  heard.insert(heard.begin(), {.bookmark = heard[0].events[0].object->revision});
  EXPECT_THAT(verdict_of(check_watches), HasSubstr("has missed"));
}

TEST_F(Forged, AReservationPastTheQuota) {
  edit(first_change(Kind::Unit, Cause::Admitted).object, [](Object& unit) {
    auto& assigned = unit.edit_status<UnitStatus>().admission.edit().pod_set_assignments.edit()[0];
    assigned.flavors = {{"cpu", "f"}};
    assigned.resource_usage = {{"cpu", 600'000}};
  });
  EXPECT_THAT(verdict_of(check_books), HasSubstr("past a limit"));
}

TEST_F(Forged, ACounterThatIsOffByOne) {
  edit(first_change(Kind::ClusterQueue, Cause::Counters).object, [](Object& queue) {
    ++queue.edit_status<QueueStatus>().flavors_reservation.edit()[0].resources.edit()[0].total;
  });
  EXPECT_THAT(verdict_of(check_books), HasSubstr("its units add up to"));
}

TEST_F(Forged, ARestWhileAUnitFits) {
  history.rests.clear();
  for (const storage::PastTransaction& transaction : history.journal) {
    for (const Change& change : transaction.changes) {
      if (change.cause != Cause::Admitted) continue;
      history.rests.push_back({0, true, Revision{number(change.revision()) - 1}});
    }
  }
  EXPECT_THAT(verdict_of(check_progress), HasSubstr("fits and still waits"));
}

TEST_F(Forged, AUnitThatFitsWhileRequestsGoOn) {
  history.rests.clear();
  const std::vector<storage::PastTransaction> whole = std::exchange(history.journal, {});
  std::string verdict = "none";
  for (auto next = whole.begin(); next != whole.end() && verdict == "none"; ++next) {
    const auto admission = std::ranges::find(next->changes, Cause::Admitted, &Change::cause);
    if (admission == next->changes.end()) continue;
    history.journal.assign(whole.begin(), next);
    history.journal.push_back({.changes = {next->changes.begin(), admission}});
    history.journal.insert(history.journal.end(), 60, {.origin = {.client = {9, 9}}});
    verdict = check_progress(history, Timeline(sound_history())).value_or("none");
  }
  EXPECT_THAT(verdict, HasSubstr("has kept fitting"));
}

TEST_F(Forged, ARestartThatAdmits) {
  const Revision admitted = first_change(Kind::Unit, Cause::Admitted).revision();
  history.rests.push_back({0, true, Revision{number(admitted) - 1}, admitted});
  EXPECT_THAT(verdict_of(check_restarts), HasSubstr("(admitted)"));
}

TEST_F(Forged, AShutdownThatDropsARequest) {
  history.stops = {{.asked = never - 3, .stopped = never - 2}};
  history.requests.front().attempts.push_back({never - 4, never - 1, Ending::Dropped});
  EXPECT_THAT(verdict_of(check_drains), HasSubstr("dropped by a shutdown"));
}

TEST_F(Forged, DamageThatIsServedAsAnOlderState) {
  history.damages.front().opened = history.origin;
  EXPECT_THAT(verdict_of(check_damage), HasSubstr("an older state is served"));
}

TEST_F(Forged, AnIdleServerThatWakes) {
  history.idle_periods.push_back({.wake_ups = 1});
  EXPECT_THAT(verdict_of(check_idleness), HasSubstr("woke 1 times"));
}

TEST_F(Forged, ARestoreThatLacksAnObject) {
  Contents& found = history.restore->found->contents;
  found.erase(found.begin());
  EXPECT_THAT(verdict_of(check_backups), HasSubstr("is missing"));
}

}  // namespace
}  // namespace sluice::test
