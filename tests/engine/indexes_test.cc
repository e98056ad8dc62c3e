// What the indexes find, with all that they remember, against looking at every unit.

#include "tests/engine/plain_round.h"
#include "tests/engine/story_count.h"
#include "tests/engine/world.h"
#include "tests/support/random_story.h"

namespace sluice::test {
namespace {

std::string text_of(const Decision& decision) {
  std::string text = std::to_string(static_cast<int>(decision.action));
  if (decision.unit != nullptr) text += " for " + decision.unit->key().name.str();
  for (const PodSetAssignment& assigned : decision.admission.pod_set_assignments) {
    text += " " + std::to_string(*assigned.count);
    for (const Label& flavor : assigned.flavors) text += flavor.value.str();
  }
  for (const Decision::Victim& victim : decision.victims) {
    text += " against " + victim.unit->key().name.str();
    if (decision.action == Decision::Action::EndHolds) break;
  }
  return text;
}

// Follows a world's changes in books of its own, and plays rounds there that it never carries out.
class Onlooker {
 public:
  Onlooker(World& world, unsigned seed) : world_(world), chance_(~seed) {
    for (const auto& [key, object] : world.stored()) books_.put(key, object);
    world.on_change = [this](const Change& change) {
      books_.put(change.key(), change.type == ChangeType::Deleted ? nullptr : change.object);
      if (change.cause != Cause::Counters && !chance_.one_in(3)) compare_rounds();
    };
  }

  void compare_lines() {
    for (const auto& [name, book] : books_.forest().cluster_queues()) {
      const TreeQueue& queue = books_.forest().in_tree(books_.forest().cluster_queue(name));
      compare_page(queue, nullptr);
      for (const auto& [key, local] : book.local_queues) {
        if (local->is_running()) compare_page(queue, local);
      }
    }
  }

  std::map<Decision::Action, int> seen;

 private:
  // With the smallest budget a round is often cut short, and the next change then falls within it.
  void compare_rounds() {
    std::set<CohortTree*> done;
    for (const auto& [name, book] : books_.forest().cluster_queues()) {
      CohortTree& tree = *books_.forest().in_tree(books_.forest().cluster_queue(name)).tree;
      if (!done.insert(&tree).second) continue;
      const Timestamp now = world_.now().wall;
      const Decision decision =
          play_round(books_, tree, now, Budget(books_.meter(), chance_.one_in(2) ? 0 : 1'000'000));
      ++seen[decision.action];
      if (decision.action == Decision::Action::Unfinished) continue;
      ASSERT_EQ(text_of(decision), text_of(plain_round(books_, tree, now))) << name;
    }
  }

  void compare_page(const TreeQueue& queue, const LocalQueueBook* only) {
    using Row = std::tuple<const Object*, std::size_t, std::size_t>;
    std::vector<Row> all;
    std::size_t ahead = 0;
    std::map<Key, std::size_t> ahead_locally;
    for (const Object* unit : plain_line(books_, queue)) {
      const Row row(unit, ahead++, ahead_locally[local_queue_of(*unit)]++);
      if (only == nullptr || only->key == local_queue_of(*unit)) all.push_back(row);
    }
    const int offset = chance_.below(static_cast<int>(all.size()) + 2);
    const int limit = 1 + chance_.below(4);
    std::vector<Row> expected;
    for (int i = offset; i < std::min<int>(offset + limit, static_cast<int>(all.size())); ++i) {
      expected.push_back(all[i]);
    }
    std::vector<Row> found;
    for (const PlacedUnit& each : page_of_line(books_, queue, only, offset, limit)) {
      found.emplace_back(each.unit, each.in_cluster_queue, each.in_local_queue);
    }
    EXPECT_EQ(found, expected);
  }

  const World& world_;
  Books books_;
  RandomStory chance_;
};

TEST(Indexes, RoundsAndPositionsAreThoseOfLookingAtEveryUnit) {
  std::map<Decision::Action, int> seen;
  for (unsigned seed = 0; seed < story_count() && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    RandomStory story = story_of(seed);
    story.set_size({.queues = 3 + static_cast<int>(seed % 8),
                    .cohorts = seed % 3 == 0 ? 1 : 3,
                    .submits_in_five = 3});
    World world;
    Onlooker onlooker(world, seed);
    world.run(story.setting());
    for (int step = 0; step < story_steps && !HasFailure(); ++step) {
      world.attempt(story.next_step(world.stored()));
      if (story.one_in(5)) world.pass(std::chrono::seconds(story.below(30)));
      if (story.one_in(10)) onlooker.compare_lines();
    }
    for (const auto& [action, count] : onlooker.seen) seen[action] += count;
  }
  using enum Decision::Action;
  for (const Decision::Action action : {Rest, Unfinished, EndHolds, Reserve, Preempt}) {
    EXPECT_GT(seen[action], 0) << static_cast<int>(action);
  }
}

}  // namespace
}  // namespace sluice::test
