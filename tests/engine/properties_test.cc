// Random stories, checked at every revision.

#include "engine/books/books.h"
#include "tests/engine/story_count.h"
#include "tests/engine/world.h"
#include "tests/support/plain_quota.h"
#include "tests/support/random_story.h"

namespace sluice::test {
namespace {

void expect_usage_is_the_sum_of_charges(const World& world, const Books& books) {
  for (const PlainQuota& plain : story_quotas(world.stored())) {
    for (const auto& [name, queue] : books.forest().cluster_queues()) {
      const auto booked = queue.pairs.find(Pair{plain.flavor(), plain.resource()});
      EXPECT_EQ(booked == queue.pairs.end() ? 0 : saturate(booked->second.usage.reserved),
                plain.usage(queue.key()));
    }
  }
}

std::vector<std::string> decisions_of(const World& world) {
  std::vector<std::string> decisions;
  for (const auto& [key, object] : world.stored()) {
    if (key.kind != Kind::Unit) continue;
    decisions.push_back(key.name.str() + " " + std::string(to_string(phase_of(*object))) + " " +
                        world.assignment(key.name) + (status_of(*object).hold ? " holding" : ""));
  }
  return decisions;
}

TEST(Properties, TheBooksRecountAndNoReservationPassesALimit) {
  std::map<Cause, int> seen;
  for (unsigned seed = 0; seed < story_count() && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    RandomStory story = story_of(seed);
    World world;
    Books follower;
    for (const auto& [key, object] : world.stored()) follower.put(key, object);
    world.on_change = [&](const Change& change) {
      ++seen[change.cause];
      follower.put(change.key(), change.type == ChangeType::Deleted ? nullptr : change.object);
      if (change.cause == Cause::Counters) return;
      expect_usage_is_the_sum_of_charges(world, follower);
      EXPECT_THAT(follower.audit(), IsEmpty());
    };
    if (seed % 2 == 1) story.add_attempts();
    world.run(story.setting());
    for (int step = 0; step < story_steps && !HasFailure(); ++step) {
      world.attempt(story.next_step(world.stored()));
      if (story.one_in(5)) world.pass(std::chrono::seconds(story.below(30)));
    }
  }
  for (const Cause cause : {Cause::Preempted, Cause::HoldEnded, Cause::Reserved, Cause::Requeued}) {
    EXPECT_GT(seen[cause], 0) << "no story has a change that is " << to_string(cause);
  }
}

// One world never restarts. The other restarts at any point, also in the middle of a cascade,
// which it cuts into the smallest transactions.
TEST(Properties, ARestartChangesNoDecisionAndAFreshRoundNothing) {
  for (unsigned seed = 0; seed < story_count() && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    RandomStory story = story_of(seed);
    RandomStory chance(~seed);
    World steady;
    World shaky({.cascade_changes_max = 1});
    int restarts_left = 0;
    shaky.between_transactions = [&] {
      if (restarts_left > 0 && chance.one_in(3) && restarts_left-- > 0) shaky.restart();
    };
    if (seed % 2 == 1) story.add_attempts();
    Transaction step = story.setting();
    for (int count = 0; count < story_steps && !HasFailure(); ++count) {
      restarts_left = chance.below(2);
      steady.events();
      shaky.events();
      EXPECT_EQ(steady.attempt(step) == "ok", shaky.attempt(step) == "ok");
      const Duration pause = std::chrono::seconds(story.one_in(5) ? story.below(30) : 0);
      steady.pass(pause);
      shaky.pass(pause);
      ASSERT_EQ(decisions_of(steady), decisions_of(shaky))
          << "step " << count << ": " << ::testing::PrintToString(steady.events()) << " against "
          << ::testing::PrintToString(shaky.events());

      if (chance.one_in(4)) {
        shaky.on_change = [](const Change& change) {
          EXPECT_EQ(change.cause, Cause::Counters) << to_string(change.key());
        };
        shaky.restart();
        shaky.on_change = nullptr;
      }
      step = story.next_step(steady.stored());
    }
  }
}

TEST(Properties, EvictionsStopWhenInputStops) {
  for (unsigned seed = 0; seed < story_count() && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    RandomStory story = story_of(seed);
    World world;
    world.run(story.setting());
    for (int step = 0; step < story_steps; ++step) world.attempt(story.next_step(world.stored()));
    // A release can end a deletion, which is an input; these stories have few of those.
    std::size_t preemptions_left = world.engine().count(Kind::Unit);
    world.on_change = [&](const Change& change) {
      if (change.cause != Cause::HoldTaken) return;
      ASSERT_GT(preemptions_left--, 0);
    };
    while (!world.units_in(Phase::Evicting).empty() && !HasFailure()) {
      world.run({unit_key(world.units_in(Phase::Evicting).front()), op::Release{.force = true}});
    }
    for (const std::string& name : world.units_in(Phase::Pending)) {
      EXPECT_FALSE(world.status(name).hold) << name << " holds quota that nobody is giving back";
    }
  }
}

}  // namespace
}  // namespace sluice::test
