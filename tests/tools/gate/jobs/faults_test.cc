// Seeded stories in which the gate is cut off before any write, reads caches that lag, and races
// with users, operators and kubelets.

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>

#include "storage/codec/json/objects.h"
#include "tests/support/seeded_random.h"
#include "tests/tools/gate/jobs/gated_cluster.h"
#include "tools/gate/jobs/names.h"
#include "tools/gate/jobs/objects.h"

namespace sluice::gate {
namespace {

using codec::Json;

class FaultStory {
 public:
  explicit FaultStory(unsigned seed) : random_(seed) {}

  void play() {
    for (int step = 0; step < 500 && !testing::Test::HasFailure(); ++step) {
      if (random_.one_in(14)) act_as_user();
      act_as_cluster();
      act_as_gate();
      check();
    }
    if (!testing::Test::HasFailure()) drain();
  }

  int stops() const {
    return static_cast<int>(std::ranges::count_if(world_.events, [](const std::string& event) {
      return event.find(" Stopped: ") != std::string::npos;
    }));
  }

 private:
  void check() { ASSERT_EQ(world_.uncharged_pods(), "") << state(); }

  std::string state() const {
    std::string all;
    for (const auto& entry : world_.cluster.objects()) all += to_string(entry.second) + '\n';
    for (const auto& entry : world_.units()) all += to_string(codec::to_json(*entry.second)) + '\n';
    for (const std::string& event : world_.events) all += event + '\n';
    return all;
  }

  void submit() {
    const std::string name = "j" + std::to_string(random_.below(6));
    const int pods = 1 + random_.below(3);
    Json partial = batch_job(name, 3, 5);
    put_annotation(partial, names::min_parallelism, "1");
    const std::vector<Json> kinds = {batch_job(name, pods, pods + 1),
                                     partial,
                                     training_job(name, pods),
                                     volcano_job(name, pods),
                                     lone_pod(name),
                                     group_pod("g" + std::to_string(pods), pods)};
    const Json plain = random_.pick(kinds);
    const Json object = random_.one_in(3) ? urgent(plain) : plain;
    if (!group_name_of(object).empty()) {
      for (int left = 1 + random_.below(pods + 1); left > 0; --left) {
        world_.cluster.create(object);
      }
    } else if (world_.cluster.get(name).is_null()) {
      world_.cluster.create(object);
    }
  }

  void act_as_user() {
    const int choice = random_.below(12);
    if (choice < 6) return submit();
    if (choice < 8) return disturb_object();
    std::vector<ObjectPtr> units;
    for (const auto& entry : world_.units()) units.push_back(entry.second);
    if (units.empty()) return;
    const ObjectPtr unit = random_.pick(units);
    Box<Definition> orphan = unit->definition;
    orphan.edit().metadata.owner_references = {};
    const std::vector<Action> actions = {op::Evict{},  op::Evict{},  op::Suspend{},
                                         op::Resume{}, op::Delete{}, op::Update{orphan}};
    // It may be refused, as when the unit has nothing to be evicted from.
    static_cast<void>(world_.engine.apply({{{unit->key(), random_.pick(actions)}}}, {}));
  }

  void disturb_object() {
    Json object = any_object();
    if (object.is_null()) return;
    const Text name = object["metadata"]["name"].text();
    // The operators here count successes by their pods, and so would forget this one.
    if (!controller_of(object).is_null() && has_final_phase(object)) return;
    if (object["kind"].text() == "Pod") return world_.cluster.remove(name);
    if (object["apiVersion"].text() != "batch/v1" || random_.one_in(2)) {
      return world_.cluster.remove_job(name, random_.one_in(2));
    }
    // The guards let users suspend a Job, and resize one that is held.
    if (annotation_of(object, names::stamp).empty()) {
      object.edit("spec").set("parallelism", Json::integer(1 + random_.below(3)));
    } else {
      object.edit("spec").set("suspend", Json::boolean(true));
    }
    world_.cluster.store(object);
  }

  Json any_object() {
    const MemoryCluster::Objects& all = world_.cluster.objects();
    if (all.empty()) return {};
    return std::next(all.begin(), random_.below(static_cast<int>(all.size())))->second;
  }

  void act_as_cluster() {
    const Json object = any_object();
    const Text name = object["metadata"]["name"].text();
    if (object["kind"].text() != "Pod") return world_.cluster.operate(name);
    world_.cluster.run_pod(name, random_.one_in(3)   ? "Succeeded"
                                 : random_.one_in(9) ? "Failed"
                                                     : "");
  }

  void act_as_gate() {
    if (random_.one_in(2)) world_.see_jobs();
    if (random_.one_in(3)) world_.see_pods();
    if (random_.one_in(2)) world_.see_units();
    for (const Subject& subject : world_.subjects()) {
      if (!random_.one_in(3)) continue;
      world_.pass_over(subject, [&] {
        check();
        if (random_.one_in(3)) act_as_cluster();
        return !random_.one_in(4);
      });
    }
  }

  // Without further faults every job ends, and once all is deleted nothing is left.
  void drain() {
    for (const auto& entry : world_.units()) {
      static_cast<void>(world_.engine.apply({{{entry.first, op::Resume{}}}}, {}));
    }
    // A group that lacks pods keeps its quota until its owner acts.
    remove_pods([](const Json& pod) { return !group_name_of(pod).empty(); });
    world_.settle();
    for (int round = 0; round < 100 && world_.running_pods() > 0; ++round) {
      world_.run_pods("Succeeded");
    }
    std::vector<Text> jobs;
    for (const auto& entry : world_.cluster.objects()) {
      if (entry.second["kind"].text() == "Pod") continue;
      const auto& kind = *manifests::KindTable::built_in().find(entry.second);
      EXPECT_TRUE(kind.succeeded.holds(entry.second)) << entry.first << '\n' << state();
      jobs.push_back(entry.first);
    }
    for (const Text& name : jobs) world_.cluster.remove_job(name, false);
    remove_pods([](const Json&) { return true; });
    world_.settle();
    world_.now += std::chrono::minutes(6);  // No replacements have come.
    world_.settle();
    for (const auto& entry : world_.cluster.objects()) ADD_FAILURE() << to_string(entry.second);
    for (const auto& entry : world_.units()) ADD_FAILURE() << to_string(entry.first);
    EXPECT_EQ(world_.engine.audit(), std::vector<std::string>());
  }

  void remove_pods(bool (*is_doomed)(const Json&)) {
    for (const Json& pod : world_.cluster.pods()) {
      if (is_doomed(pod)) world_.cluster.remove(pod["metadata"]["name"].text());
    }
  }

  test::SeededRandom random_;
  GatedCluster world_;
};

TEST(Gate, KeepsPodsWithinTheQuotaAndLeavesNothingBehindUnderFaults) {
  const char* asked = std::getenv("SLUICE_GATE_STORIES");
  const int stories = asked != nullptr ? std::stoi(asked) : 30;
  int stops = 0;
  for (int seed = 1; seed <= stories && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    FaultStory story(static_cast<unsigned>(seed));
    story.play();
    stops += story.stops();
  }
  EXPECT_GT(stops, stories);
}

}  // namespace
}  // namespace sluice::gate
