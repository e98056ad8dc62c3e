#include <fmt/core.h>

#include <set>

#include "engine/model/annotations.h"
#include "tests/engine/asking.h"
#include "tests/support/seeded_random.h"

namespace sluice::test {
namespace {

Box<Definition> four_cards(List<Text> out_of_service = {}) {
  return flavor("cards").with([&](FlavorSpec& spec) {
    spec.devices = {{"gpu", {"0", "1", "2", "3"}, out_of_service}};
  });
}

QueueBuilder card_queue(std::string_view name, int count) {
  return cluster_queue(name).quota("cards", "gpu", std::to_string(count));
}

UnitBuilder on_cards(std::string_view name, int count) {
  return unit(name).request("gpu", std::to_string(count));
}

class Devices : public Scenario {
 protected:
  Devices() { put(four_cards()); }

  std::string cards_of(std::string_view name) const {
    if (!status(name).admission) return "waits";
    std::string names;
    for (const Text& card : status(name).admission->devices.front().names) names += card.str();
    return names;
  }
};

TEST_F(Devices, AUnitGetsTheFirstFreeOnesAndKeepsThemUntilItsRelease) {
  given(card_queue("q", 4).preempts());
  submit(on_cards("a", 1));
  submit(on_cards("b", 1).pods(2));
  submit(unit("none"));
  EXPECT_EQ(cards_of("a") + " " + cards_of("b") + " " + cards_of("none"), "0 12 ");

  submit(on_cards("urgent", 3).priority(1));
  restart();
  EXPECT_EQ(state("b"), "evicting Preempted");
  EXPECT_EQ(cards_of("b") + " " + cards_of("urgent"), "12 waits");
  release("b");
  EXPECT_EQ(cards_of("urgent"), "123");
}

TEST_F(Devices, AClientCanNeitherChooseNorDropNorReclaimThem) {
  given(card_queue("q", 4).annotation(annotation::admission, "external"));
  submit(on_cards("a", 2).pods(2));
  run({unit_key("a"), op::Reserve{{.devices = {{"cards", "gpu", {"9"}}}}}});
  EXPECT_EQ(write_status("a", [](UnitStatus& status) { status.admission.edit().devices = {}; }),
            "ok");
  run({unit_key("a"), op::SetReclaimable{{"main", 1}}});
  EXPECT_EQ(cards_of("a"), "0123");
  submit(on_cards("b", 1));
  EXPECT_THAT(attempt({unit_key("b"), op::Reserve{}}), HasSubstr("insufficient unused quota"));
}

TEST_F(Devices, QuotaBeyondThemIsRefusedButMayMoveInAnyOrder) {
  given(card_queue("a", 3));
  given(card_queue("b", 1));
  EXPECT_THAT(attempt(upsert(card_queue("b", 2))), HasSubstr("add up to 5, but it has only 4"));
  EXPECT_THAT(attempt(upsert(cohort("lab").with([](CohortSpec& spec) {
                add_quota(spec.resource_groups, "cards", "gpu", "1", {});
              }))),
              HasSubstr("add up to 5"));
  EXPECT_THAT(attempt(upsert(flavor("cards").with([](FlavorSpec& spec) {
                spec.devices = {{"gpu", {"0"}}};
              }))),
              HasSubstr("only 1"));
  EXPECT_EQ(attempt({{upsert(card_queue("b", 2)), upsert(card_queue("a", 2))}}), "ok");
}

TEST_F(Devices, ExplainSuggestsNoQuotaBeyondThem) {
  given(card_queue("q", 4));
  submit(on_cards("a", 4));
  submit(on_cards("b", 1));
  EXPECT_THAT(explain(*this, unit_key("b")).remedies, IsEmpty());
}

TEST_F(Devices, QuotaThatHasMovedWaitsForTheUnitsThatStillHaveThem) {
  given(card_queue("a", 4));
  submit(on_cards("old", 4).in("a"));
  given(card_queue("a", 2));
  given(card_queue("b", 2));
  submit(on_cards("new", 2).in("b"));
  EXPECT_EQ(explain(*this, unit_key("new")).reason, "WaitingForDevices");
  finish("old");
  EXPECT_EQ(cards_of("new"), "01");
}

TEST_F(Devices, OneThatIsOutOfServiceIsNoQuotaEither) {
  given(card_queue("q", 4).preempts());
  put(four_cards({"1"}));
  submit(on_cards("all", 4));
  EXPECT_EQ(state("all"), "pending ExceedsMaxQuota");
  submit(on_cards("low", 3));
  EXPECT_EQ(cards_of("low"), "023");
  submit(on_cards("next", 2));
  EXPECT_THAT(explain(*this, unit_key("next")).message, HasSubstr("with 1 device out of service"));
  submit(on_cards("high", 1).priority(1));
  EXPECT_EQ(state("low"), "evicting Preempted");
  put(four_cards());
  EXPECT_EQ(cards_of("high"), "1");
}

TEST_F(Devices, BadPoolsAreRefused) {
  const auto refusal = [&](const DevicePool& pool) {
    return attempt(upsert(flavor("bad").with([&](FlavorSpec& spec) { spec.devices = {pool}; })));
  };
  EXPECT_THAT(refusal({"gpu", {"0", "0"}}), HasSubstr("spec.devices[0].names[1]"));
  EXPECT_THAT(refusal({"gpu", {"0,1"}}), HasSubstr("spec.devices[0].names[0]"));
  EXPECT_THAT(refusal({"gpu", {"0"}, {"1"}}), HasSubstr("must be one of the names"));
  EXPECT_THAT(refusal({"cpu", {"0"}}), HasSubstr("whole units"));
}

// Two teams, with every rule about owners and devices at once, and an admin who keeps editing.
class LabStory : public World {
 public:
  explicit LabStory(unsigned seed) : random_(seed) {
    put(four_cards());
    if (random_.below(3) == 0) put(cohort("lab").annotation(annotation::backfill, "shortest"));
    if (random_.below(3) == 0)
      configure({.admission_fair_sharing = AdmissionFairSharingSettings{1h}});
    given(any_queue("a", 2));
    given(any_queue("b", 2));
    on_change = [this](const Change& change) { check(change); };
  }

  void step(int number) {
    const std::vector<std::string> admitted = units_in(Phase::Admitted);
    const std::vector<std::string> evicting = units_in(Phase::Evicting);
    const int choice = random_.below(20);
    if (choice < 8) {
      submit_any(number);
    } else if (choice < 13 && !admitted.empty()) {
      finish(admitted[random_.any() % admitted.size()]);
    } else if (choice < 16 && !evicting.empty()) {
      release(evicting.front());
    } else if (choice == 16) {
      const int part = random_.below(5);
      run({{upsert(any_queue("a", part)), upsert(any_queue("b", 4 - part))}});
    } else if (choice == 17) {
      put(random_.below(2) == 0 ? four_cards() : four_cards({std::to_string(random_.below(4))}));
    } else if (choice == 18) {
      pass(10s);
    } else {
      // A fresh engine looks everywhere, so it would find a unit that an index has hidden.
      restart();
      EXPECT_EQ(units_in(Phase::Admitted), admitted);
    }
  }

  int reservations = 0;

 private:
  QueueBuilder any_queue(std::string_view name, int count) {
    QueueBuilder queue = card_queue(name, count).annotation(annotation::owner_cap, "gpu=3");
    queue.with([](ClusterQueueSpec& spec) {
      spec.admission_scope = {AdmissionMode::UsageBasedAdmissionFairSharing};
    });
    if (random_.below(4) > 0) queue.cohort("lab").reclaims();
    if (random_.below(2) == 0) queue.preempts();
    if (random_.below(4) == 0) queue.strict();
    if (random_.below(2) == 0) queue.annotation(annotation::owner_turns, "1m");
    if (random_.below(4) == 0) queue.annotation(annotation::backfill, "arrival");
    return queue;
  }

  void submit_any(int number) {
    author = std::to_string(random_.below(3));
    UnitBuilder next =
        on_cards(fmt::format("u{}", number), 1 + random_.below(2))
            .in(random_.below(2) == 0 ? "a" : "b")
            .priority(random_.below(2))
            .annotation(annotation::expected_duration, fmt::format("{}s", 5 + random_.below(50)));
    if (random_.below(2) == 0) {
      next.annotation(annotation::array, "sweep").annotation(annotation::array_limit, "1");
    }
    submit(next);
  }

  void check(const Change& change) {
    if (change.cause != Cause::Admitted) return;
    ++reservations;
    std::set<Text> cards;
    std::map<std::string, std::size_t> by_owner;
    std::set<std::string> sweeping;
    for (const auto& [key, object] : stored()) {
      if (key.kind != Kind::Unit || phase_of(*object) == Phase::Finished) continue;
      const Box<Admission>& admission = object->status_as<UnitStatus>().admission;
      if (!admission) continue;
      const List<Text>& own = admission->devices.front().names;
      EXPECT_EQ(std::ssize(own),
                admission->pod_set_assignments.front().resource_usage.front().amount);
      for (const Text& card : own) EXPECT_TRUE(cards.insert(card).second) << key.name;
      const std::string who = admission->cluster_queue.str() + object->metadata().owner.str();
      EXPECT_LE(by_owner[who] += own.size(), 3U) << key.name;
      if (find_label(object->metadata().annotations, annotation::array) == nullptr) continue;
      EXPECT_TRUE(sweeping.insert(who).second) << key.name;
    }
    const auto& pool = stored().at(key_of(Kind::ResourceFlavor, "cards"))->spec_as<FlavorSpec>();
    for (const Text& card :
         change.object->status_as<UnitStatus>().admission->devices.front().names) {
      EXPECT_THAT(pool.devices.front().out_of_service, testing::Not(testing::Contains(card)));
    }
  }

  SeededRandom random_;
};

TEST(LabStories, NoDeviceIsGivenTwiceNoCapIsPassedAndNoUnitIsForgotten) {
  int reservations = 0;
  for (unsigned seed = 1; seed <= 60 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    LabStory story(seed);
    for (int number = 0; number < 100 && !HasFailure(); ++number) story.step(number);
    reservations += story.reservations;
  }
  EXPECT_GT(reservations, 600);
}

}  // namespace
}  // namespace sluice::test
