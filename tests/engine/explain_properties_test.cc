// Answers about random stories, checked by doing what they speak of in a whole engine. Each
// question is also asked with room for only a few waiting units, where an answer may be unknown but
// not wrong.

#include <fmt/core.h>

#include <deque>
#include <set>

#include "engine/books/unit_state.h"
#include "engine/model/annotations.h"
#include "tests/engine/asking.h"
#include "tests/engine/story_count.h"
#include "tests/support/random_story.h"

namespace sluice::test {
namespace {

constexpr Effort ample{10'000, 10'000, 100'000'000};
constexpr Effort cramped{6, 10'000, 100'000'000};

// Mostly arrivals, so that lines form. Every unit declares a run time that no other has.
void crowd(World& world, RandomStory& story, int steps) {
  for (int count = 0; count < steps; ++count) {
    Transaction step =
        story.next_step(story.one_in(3) ? std::map<Key, ObjectPtr>() : world.stored());
    for (Operation& operation : step.operations) {
      auto* creation = std::get_if<op::Create>(&operation.action);
      if (creation == nullptr) continue;
      const Duration duration = 10min + Duration(story.below(600'000'000));
      set_label(creation->definition.edit().metadata.annotations, annotation::expected_duration,
                format_duration(duration));
    }
    world.attempt(step);
    if (story.one_in(5)) world.pass(std::chrono::seconds(story.below(20)));
  }
}

std::vector<Key> keys_of(const World& world, Kind kind) {
  std::vector<Key> keys;
  for (const auto& [key, object] : world.stored()) {
    if (key.kind == kind) keys.push_back(key);
  }
  return keys;
}

// A copy of the world's state in an engine of its own.
class Fork {
 public:
  explicit Fork(World& world) : now_(world.now()) {
    for (const auto& [key, object] : world.stored()) engine_.put({.object = object});
    engine_.skip_to(world.engine().head());
    rest();
  }

  // Whether the unit is reserved after the remedy, and after the release of its victims.
  bool is_admitted_by(const Remedy& remedy, const Key& key) {
    std::map<Key, Box<Definition>> edited;
    const auto edit = [&](const Key& object) -> Spec& {
      return edited.try_emplace(object, engine_.find(object)->definition).first->second.edit().spec;
    };
    if (remedy.priority) std::get<UnitSpec>(edit(key)).priority = remedy.priority;
    if (remedy.time_limit) {
      std::get<UnitSpec>(edit(key)).maximum_execution_time_seconds = *remedy.time_limit / 1s;
    }
    for (const QuotaRaise& raise : remedy.quota) set(edit(raise.object), raise);
    Transaction change;
    for (const auto& [object, definition] : edited) change.operations.push_back(upsert(definition));
    apply(change);

    while (status_of(*engine_.find(key)).hold) {
      Transaction releases;
      engine_.scan({Kind::Unit}, [&](const ObjectPtr& unit) {
        if (phase_of(*unit) != Phase::Evicting) return true;
        releases.operations.emplace_back(unit->key(), op::Release{.force = true});
        return true;
      });
      if (releases.operations.empty()) return false;
      apply(releases);
    }
    const Phase phase = phase_of(*engine_.find(key));
    return phase == Phase::Admitted || phase == Phase::Reserved;
  }

 private:
  static void set(Spec& spec, const QuotaRaise& raise) {
    auto* queue = std::get_if<ClusterQueueSpec>(&spec);
    auto& groups =
        queue != nullptr ? queue->resource_groups : std::get<CohortSpec>(spec).resource_groups;
    for (FlavorQuotas& flavor : groups.edit().front().flavors.edit()) {
      for (ResourceQuota& quota : flavor.resources.edit()) {
        if (flavor.name != raise.flavor || quota.name != raise.resource) continue;
        Quantity& figure =
            raise.field == QuotaField::NominalQuota ? quota.nominal_quota : *quota.borrowing_limit;
        EXPECT_EQ(to_amount(quota.name, figure.value()), raise.from);
        if (raise.to != raise.from) figure.text = format_amount(quota.name, raise.to);
      }
    }
  }

  void apply(const Transaction& transaction) {
    const Result<Outcome> outcome = engine_.apply(transaction, now_);
    EXPECT_TRUE(outcome) << to_string(outcome.error());
    rest();
  }

  void rest() {
    while (engine_.next_deadline().value_or(Instant::max()) <= now_.steady) engine_.advance(now_);
  }

  Engine engine_{{}};
  Now now_;
};

// Each with one figure lower, in whole units.
std::vector<Remedy> smaller_than(const Remedy& remedy, std::int32_t priority_now) {
  std::vector<Remedy> smaller;
  for (std::int32_t lower = priority_now + 1; lower < remedy.priority.value_or(lower); ++lower) {
    smaller.push_back({.priority = lower});
  }
  for (std::size_t i = 0; i < remedy.quota.size(); ++i) {
    const QuotaRaise& raise = remedy.quota[i];
    for (Amount to = raise.from; to < raise.to; to += raise.resource == "cpu" ? 1000 : 1) {
      smaller.emplace_back(remedy).quota.edit()[i].to = to;
    }
  }
  return smaller;
}

void check_remedies(World& world, const Explanation& told, std::map<std::string, int>& seen) {
  SCOPED_TRACE(told.unit.name.str() + ": " + told.message.str());
  for (const Remedy& remedy : told.remedies) {
    SCOPED_TRACE(remedy.summary.str());
    EXPECT_TRUE(Fork(world).is_admitted_by(remedy, told.unit));
    ++seen[remedy.priority                                          ? "priority"
           : remedy.time_limit                                      ? "time limit"
           : remedy.quota.front().field == QuotaField::NominalQuota ? "nominal"
                                                                    : "borrowing"];
    if (remedy.preempts > 0) ++seen["preempting"];
    if (!remedy.smallest) continue;
    for (const Remedy& smaller : smaller_than(remedy, told.priority)) {
      ++seen["smaller"];
      EXPECT_FALSE(Fork(world).is_admitted_by(smaller, told.unit))
          << "priority " << smaller.priority.value_or(0) << ", or one raise less";
    }
  }
  const bool offers_priority = std::ranges::any_of(
      told.remedies, [](const Remedy& remedy) { return remedy.priority.has_value(); });
  if (told.reason != "WaitingForQuota" || offers_priority || !told.remedies_unknown.empty()) return;
  for (const Remedy& higher : smaller_than({.priority = 6}, told.priority)) {
    EXPECT_FALSE(Fork(world).is_admitted_by(higher, told.unit)) << "priority " << *higher.priority;
  }
}

TEST(ExplainProperties, ARemedyAdmitsTheUnitAndASmallerOneDoesNot) {
  std::map<std::string, int> seen;
  for (unsigned seed = 0; seed < story_count() && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    RandomStory story = story_of(seed);
    World world;
    world.run(story.setting());
    crowd(world, story, 20 + story.below(40));
    for (const Key& key : keys_of(world, Kind::Unit)) {
      const Explanation told = explain(world, key, ample);
      EXPECT_TRUE(told.message.view().ends_with('.')) << told.message;
      EXPECT_THAT(told.message.str(), testing::Not(HasSubstr("still working through"))) << key.name;
      EXPECT_EQ(told.remedies_unknown, "");
      EXPECT_TRUE(std::ranges::all_of(told.remedies, &Remedy::smallest));
      if (!story.one_in(2)) continue;
      check_remedies(world, told, seen);
      const Explanation hasty = explain(world, key, cramped);
      if (!hasty.remedies_unknown.empty()) ++seen["unknown"];
      check_remedies(world, hasty, seen);
    }
  }
  for (const char* kind :
       {"priority", "time limit", "nominal", "borrowing", "preempting", "smaller", "unknown"}) {
    EXPECT_GT(seen[kind], 0) << kind;
  }
}

TEST(ExplainProperties, APositionIsThePlaceInTheListedLine) {
  std::size_t compared = 0;
  for (unsigned seed = 0; seed < story_count() && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    RandomStory story = story_of(seed);
    World world;
    world.run(story.setting());
    crowd(world, story, 80);
    for (const Key& queue : keys_of(world, Kind::ClusterQueue)) {
      const std::vector<QueuePosition> line = world.engine().positions(queue, 0, 1000).value();
      for (const QueuePosition& listed : line) {
        const Explanation told = explain(world, listed.unit->key(), Effort{});
        ASSERT_TRUE(told.position);
        EXPECT_EQ(told.position->in_cluster_queue, listed.in_cluster_queue);
        EXPECT_EQ(told.position->in_local_queue, listed.in_local_queue);
        EXPECT_EQ(told.position->waiting, line.size());
        ++compared;
      }
    }
  }
  EXPECT_GT(compared, 0);
}

// The units' owners and controllers, who answer at once and in the order of events.
class Owners {
 public:
  explicit Owners(World& world) : world_(world) {
    world.on_change = [this](const Change& change) {
      if (change.key().kind != Kind::Unit) return;
      if (awaits_answer(*change.object)) changed_.push_back(change.key());
      if (change.cause == Cause::Admitted) starts.try_emplace(change.key(), world_.now().wall);
    };
    for (const Key& key : keys_of(world, Kind::Unit)) changed_.push_back(key);
    answer();
    starts.clear();
  }
  Owners(const Owners&) = delete;
  Owners& operator=(const Owners&) = delete;
  ~Owners() { world_.on_change = nullptr; }

  // Until nothing has run for a while.
  void play_out() {
    for (Timestamp quiet_at = world_.now().wall + 10min; world_.now().wall < quiet_at;) {
      const auto [end, unit] = next_end();
      if (unit != nullptr) quiet_at = end + 10min;
      const Instant timer = world_.engine().next_deadline().value_or(Instant::max());
      const Duration to_end = std::min(end, quiet_at) - world_.now().wall;
      const bool ends = unit != nullptr && timer - world_.now().steady > to_end;
      world_.pass(std::min(to_end, timer - world_.now().steady));
      if (ends) world_.run({unit->key(), op::Finish{.force = true}});
      answer();
    }
  }

  std::map<Key, Timestamp> starts;

 private:
  std::pair<Timestamp, const Object*> next_end() const {
    std::pair<Timestamp, const Object*> first{Timestamp::max(), nullptr};
    for (const auto& [key, unit] : world_.stored()) {
      if (key.kind != Kind::Unit || phase_of(*unit) != Phase::Admitted) continue;
      const std::optional<Timestamp> since = running_since(*unit);
      if (!since) continue;
      const Timestamp end = *since + *parse_duration(*find_label(unit->metadata().annotations,
                                                                 annotation::expected_duration));
      if (end < first.first) first = {end, unit.get()};
    }
    return first;
  }

  bool awaits_worker(const Object& unit) const {
    return is_claimable(unit) && world_.engine().has_claimable(unit.key(), Author());
  }

  bool awaits_answer(const Object& unit) const {
    const Object& settings = *world_.stored().at(key_of(Kind::Settings, settings_name));
    const Phase phase = phase_of(unit);
    return phase == Phase::Evicting || phase == Phase::Reserved || awaits_worker(unit) ||
           (phase == Phase::Admitted && settings.spec_as<Box<Settings>>()->wait_for_pods_ready &&
            !shows(unit, "PodsReady"));
  }

  void answer() {
    for (; !changed_.empty(); changed_.pop_front()) {
      const Key key = changed_.front();
      const ObjectPtr unit = world_.engine().find(key);
      if (!unit || !awaits_answer(*unit)) continue;
      if (phase_of(*unit) == Phase::Evicting) {
        world_.run({key, op::Release{.force = true}});
      } else if (phase_of(*unit) == Phase::Reserved) {
        world_.verdict(key.name, "gate", CheckVerdict::Ready);
      } else if (awaits_worker(*unit)) {
        world_.run({key, op::Claim{"worker", 1000h}});
      } else {
        world_.set(key.name, "PodsReady", Truth::True, "Ready");
      }
    }
  }

  World& world_;
  std::deque<Key> changed_;
};

TEST(ExplainProperties, WithExactRunTimesAndNoArrivalsTheEstimateIsExact) {
  std::map<std::string, int> seen;
  for (unsigned seed = 0; seed < story_count() && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    RandomStory story = story_of(seed);
    World world;
    world.run(story.setting());
    crowd(world, story, 60);
    Owners owners(world);

    std::map<Key, std::optional<Timestamp>> explained;
    for (const Key& key : keys_of(world, Kind::Unit)) {
      if (phase_of(*world.stored().at(key)) != Phase::Pending) continue;
      explained[key] = explain(world, key, ample).start->time;
    }
    std::map<Key, Timestamp> listed;
    std::vector<UnitStart> hasty;
    for (const Key& queue : keys_of(world, Kind::LocalQueue)) {
      for (const UnitStart& start : estimate(world, queue, ample).starts) {
        listed[unit_key(start.name)] = start.time;
      }
      for (const UnitStart& start : estimate(world, queue, cramped).starts) hasty.push_back(start);
    }

    owners.play_out();
    const auto real_start = [&](const Key& key) {
      return owners.starts.contains(key) ? std::optional(owners.starts[key]) : std::nullopt;
    };
    for (const auto& [key, start] : explained) {
      EXPECT_EQ(start, real_start(key)) << key.name;
      EXPECT_EQ(listed.contains(key) ? std::optional(listed[key]) : std::nullopt, start)
          << key.name;
      ++seen[start ? "starts" : "never"];
    }
    for (const UnitStart& start : hasty) {
      EXPECT_EQ(start.time, real_start(unit_key(start.name))) << start.name;
      ++seen["hasty"];
    }
  }
  for (const char* kind : {"starts", "never", "hasty"}) EXPECT_GT(seen[kind], 0) << kind;
}

Manifest some_file(RandomStory& story) {
  Manifest file;
  // A new setting replaces every queue, cohort and policy at once.
  const int count = story.one_in(6) ? 0 : 1 + story.below(story.one_in(4) ? 40 : 4);
  const auto take = [&](const Transaction& step) {
    for (const Operation& operation : step.operations) {
      if (const auto* made = std::get_if<op::Create>(&operation.action))
        file.push_back(made->definition);
      if (const auto* made = std::get_if<op::Apply>(&operation.action))
        file.push_back(made->definition);
    }
  };
  if (count == 0 || story.one_in(3)) {
    take(story.setting());
    if (count > 0) file = {file[4 + story.below(static_cast<int>(file.size()) - 4)]};
  }
  for (int i = 0; i < count; ++i) take(story.next_step({}));
  return file;
}

// An object that is being deleted cannot be applied.
void leave_out_deleted(World& world, std::vector<Manifest>& files) {
  for (Manifest& file : files) {
    file.erase_if([&](const Box<Definition>& definition) {
      const ObjectPtr stored = world.engine().find(definition->key);
      return stored && stored->metadata().deletion_time;
    });
  }
  std::erase_if(files, [](const Manifest& file) { return file.empty(); });
}

std::string line_of(std::string_view fate, const Text& name, Phase phase) {
  return fmt::format("{} {}, then {}", name, fate, to_string(phase));
}

// What happens to units when the files are applied, but for new reasons of those that wait.
std::multiset<std::string> applying(World& world, const std::vector<Manifest>& files) {
  const std::map<Key, ObjectPtr> before = world.stored();
  std::map<Key, std::string> events;
  world.on_change = [&](const Change& change) {
    if (change.cause == Cause::Preempted) events[change.key()] = "preempted";
    const bool was_running = change.key().kind == Kind::Unit && change.previous &&
                             is_reserved(*change.previous) && !is_evicted(*change.previous);
    if (was_running && (change.cause == Cause::Evicted || change.cause == Cause::Released)) {
      events.try_emplace(change.key(), "evicted");
    }
  };
  for (const Manifest& file : files) {
    Transaction transaction;
    for (const Box<Definition>& definition : file)
      transaction.operations.push_back(upsert(definition));
    world.run(transaction);
  }
  world.on_change = nullptr;

  std::multiset<std::string> lines;
  for (const Key& key : keys_of(world, Kind::Unit)) {
    const Object& unit = *world.stored().at(key);
    const Object* was = before.contains(key) ? before.at(key).get() : nullptr;
    const Phase phase = phase_of(unit);
    if (events.contains(key)) {
      lines.insert(line_of(events[key], key.name, phase));
    } else if (is_reserved(unit) && (was == nullptr || phase_of(*was) != phase)) {
      lines.insert(line_of(to_string(phase), key.name, phase));
    } else if (status_of(unit).hold &&
               (was == nullptr || status_of(*was).hold != status_of(unit).hold)) {
      lines.insert(line_of("preempting", key.name, phase));
    } else if (was == nullptr) {
      lines.insert(line_of("waiting", key.name, phase));
    }
  }
  return lines;
}

std::multiset<std::string> lines_of(const Consequences& told) {
  constexpr std::array fates{"admitted", "reserved", "preempting", "preempted",
                             "evicted",  "waiting",  "ended"};
  std::multiset<std::string> lines;
  for (const Consequence& each : told.units) {
    if (each.fate == Fate::Waiting && !each.is_new) continue;
    lines.insert(
        line_of(fates.at(static_cast<std::size_t>(each.fate)), each.unit.name, each.unit.phase));
  }
  return lines;
}

// The smallest transactions make every cascade a long one.
TEST(ExplainProperties, WhatIfEqualsApplyingAndChangesNothing) {
  std::map<Fate, int> seen;
  int hasty_answers = 0;
  for (unsigned seed = 0; seed < story_count() && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    RandomStory story = story_of(seed);
    World world({.cascade_changes_max = seed % 2 == 0 ? 1 : limits::cascade_changes_max});
    world.run(story.setting());
    for (int round = 0; round < 6 && !HasFailure(); ++round) {
      SCOPED_TRACE("round " + std::to_string(round));
      crowd(world, story, 10);
      std::vector<Manifest> files{some_file(story)};
      if (story.one_in(4)) files.push_back(some_file(story));
      leave_out_deleted(world, files);
      const Revision head = world.engine().head();
      const std::optional<Instant> deadline = world.engine().next_deadline();

      const Consequences told = what_if(world, files, ample);
      const Consequences hasty = what_if(world, files, cramped);
      EXPECT_EQ(world.engine().head(), head);
      EXPECT_EQ(world.engine().next_deadline(), deadline);
      for (const auto& [key, object] : world.stored()) EXPECT_EQ(world.engine().find(key), object);

      const std::multiset<std::string> real = applying(world, files);
      EXPECT_EQ(told.unknown, "");
      EXPECT_EQ(lines_of(told), real);
      for (const Consequence& each : told.units) ++seen[each.fate];
      if (!hasty.unknown.empty()) continue;
      EXPECT_EQ(lines_of(hasty), real);
      if (!hasty.notes.empty()) ++hasty_answers;
    }
  }
  for (const Fate fate :
       {Fate::Admitted, Fate::Reserved, Fate::Preempting, Fate::Preempted, Fate::Waiting}) {
    EXPECT_GT(seen[fate], 0) << static_cast<int>(fate);
  }
  EXPECT_GT(hasty_answers, 0);
}

}  // namespace
}  // namespace sluice::test
