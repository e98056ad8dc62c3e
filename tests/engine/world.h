#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "engine/engine.h"
#include "tests/support/builders.h"

namespace sluice::test {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

// An engine with a clock that the test moves, and a "disk" that is the fold of its changes.
// Every verb lets the engine come to rest, and fails the test if the books do not recount.
class World {
 public:
  explicit World(EngineOptions options = {});

  // The error's text, or "ok".
  std::string attempt(const Transaction& transaction);
  std::string attempt(const Operation& operation) { return attempt(Transaction{{operation}}); }
  void run(const Transaction& transaction);
  void run(const Operation& operation) { run(Transaction{{operation}}); }

  void given(const QueueBuilder& queue) { run(working_queue(queue)); }  // Flavor "f" comes too.
  void put(const Box<Definition>& definition) { run(upsert(definition)); }
  void configure(const Settings& values) { put(settings(values)); }
  void activate_check(std::string_view name);
  void submit(const Box<Definition>& unit) { run(create(unit)); }
  void finish(std::string_view name) { run({unit_key(name), op::Finish{}}); }
  void release(std::string_view name) { run({unit_key(name), op::Release{}}); }
  void remove(const Key& key) { run({key, op::Delete{}}); }
  void set(std::string_view name, std::string_view type, Truth status, std::string_view reason);
  void verdict(std::string_view name, std::string_view check, CheckVerdict state);
  // As a Kubernetes client does it: read, edit, write back.
  std::string write_status(std::string_view name, const std::function<void(UnitStatus&)>& edit);
  std::string write_definition(const Key& key, const std::function<void(Definition&)>& edit);

  void pass(Duration time);
  void jump_wall_clock(Duration by) { now_.wall += by; }
  void restart(Duration downtime = {});

  // "admitted", "pending WaitingForQuota", "evicting Preempted", "gone".
  std::string state(std::string_view name) const;
  // "main=2 cpu@f"
  std::string assignment(std::string_view name) const;
  // Why the unit is in its phase; or a condition of any object, as "True Reason: message".
  std::string message(std::string_view name) const;
  std::string condition(const Key& key, std::string_view type) const;
  const UnitStatus& status(std::string_view name) const;
  std::vector<std::string> units_in(Phase phase) const;
  QueueStatus live(const Key& queue);
  Amount reserved_cores(std::string_view cluster_queue);
  // The units' changes since the last call, as "name cause". Reasons and bookkeeping are left out.
  std::vector<std::string> events();

  Engine& engine() { return *engine_; }
  Now now() const { return now_; }
  const std::map<Key, ObjectPtr>& stored() const { return stored_; }
  Text author;  // Who sends the transactions.
  // Called after each change has been folded, and between the engine's own transactions.
  std::function<void(const Change&)> on_change;
  std::function<void()> between_transactions;

 private:
  void record(const std::vector<Change>& changes);
  void come_to_rest();
  void reload();

  EngineOptions options_;
  std::unique_ptr<Engine> engine_;
  Now now_{Timestamp(1'800'000'000s), Instant(1000s)};
  std::map<Key, ObjectPtr> stored_;
  Revision head_{};
  std::vector<std::string> events_;
  bool resting_ = false;
};

inline UnitBuilder limited(std::string_view name, int seconds) {
  return unit(name).with([=](UnitSpec& spec) { spec.maximum_execution_time_seconds = seconds; });
}

class Scenario : public ::testing::Test, public World {};

}  // namespace sluice::test
