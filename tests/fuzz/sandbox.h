#pragma once

#include <span>
#include <vector>

#include "engine/engine.h"

namespace sluice::fuzz {

inline constexpr Now start_time{Timestamp(std::chrono::seconds(1'800'000'000)),
                                Instant(std::chrono::seconds(1000))};

// They create the objects of seeds/site.yaml, and bring units into every phase.
const std::vector<Operation>& site_steps();
// The state that those lead to.
const std::vector<ObjectPtr>& site();

// An engine for what a parser lets through. Whatever it is given, it must come to rest, its books
// must recount, and every version that it makes must be valid and survive being stored.
class Sandbox {
 public:
  explicit Sandbox(std::span<const ObjectPtr> objects = site());

  // A refusal or a dry run must leave no trace.
  bool apply(const Transaction& transaction);
  // Requires a definition that has passed validation, which the engine must then accept. It may
  // refuse only a unit that waits for others, and a change to a stored object.
  bool store(const Box<Definition>& definition);
  // Lets the next few timers ring.
  void wait();

  const Engine& engine() const { return engine_; }
  std::vector<ObjectPtr> objects() const;

 private:
  Result<Outcome> attempt(const Transaction& transaction);
  void come_to_rest();

  Engine engine_{{}};
  Now now_ = start_time;
};

}  // namespace sluice::fuzz
