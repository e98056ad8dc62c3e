#include "tools/bench/heavy/unit_events.h"

#include <fmt/core.h>

#include "tools/bench/harness/scenario.h"

namespace sluice::bench {

UnitEvents::UnitEvents(client::Client& client) : client_(client) {
  bool started = false;
  client.watch({.filter = {.kind = Kind::Unit, .ns = default_namespace}},
               {.on_start = [&started](Revision) { started = true; },
                .on_events = [this](auto events) { follow(events); },
                .on_end = [this](const Error& why) { calls_.note(why); }});
  while (calls_.result && !started) client.poll();
}

Result<> UnitEvents::await(Cause cause, std::size_t count) {
  while (calls_.result && (counts_[cause] < count || calls_.replies < releases_)) client_.poll();
  SLUICE_TRY(calls_.result);
  return expect_count(fmt::format("units were {}", to_string(cause)), counts_[cause], count);
}

Key UnitEvents::take_oldest_admitted() {
  Key key = std::move(admitted_.front());
  admitted_.pop_front();
  return key;
}

void UnitEvents::follow(std::span<const client::Event> events) {
  api::Transact releases;
  for (const client::Event& event : events) {
    ++counts_[event.cause];
    if (event.cause == Cause::Admitted) admitted_.push_back(event.key);
    if (event.cause == Cause::Preempted) {
      releases.transaction.operations.emplace_back(event.key, op::Release{});
    }
  }
  if (releases.transaction.operations.empty()) return;
  client_.send(std::move(releases), calls_.on_reply());
  ++releases_;
}

}  // namespace sluice::bench
