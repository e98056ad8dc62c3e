// A program as it was written against this release. It needs the queue "q", and $SLUICE_SERVER.
#include "net/client/client.h"

#include <iostream>

#include "engine/model/reasons.h"
#include "net/client/cache.h"
#include "net/client/held_claim.h"
#include "net/client/work_queue.h"

namespace {

using namespace sluice;
using namespace std::chrono_literals;

Operation creation(const Key& key, std::string_view cpu) {
  Object unit = make_object(key);
  auto& spec = unit.edit_spec<UnitSpec>();
  spec.queue_name = "q";
  spec.claim_policy.edit().max_attempts = 2;
  spec.pod_sets = {{.pod = {.requests = {{"cpu", *parse_decimal(cpu)}}}}};
  return {key, op::Create{unit.definition}};
}

Result<> tell_story() {
  auto client = client::Client::connect({.timeout = 1min});
  SLUICE_TRY(client);
  const Key queue{Kind::LocalQueue, "default", "q"};
  const Key small{Kind::Unit, "default", "small"};
  const Key huge{Kind::Unit, "default", "huge"};

  const auto receipt = client->transact({{creation(small, "1"), creation(huge, "1000")}});
  SLUICE_TRY(receipt);
  SLUICE_TRY(client->call(api::Wait{small, Phase::Admitted, 1min}));
  const auto positions = client->call(api::Positions{queue});
  SLUICE_TRY(positions);
  std::cout << positions->at(0).unit->key().name << " is first\n";
  const auto explanation = client->explain(huge);
  SLUICE_TRY(explanation);
  if (explanation->reason.view() == reason::exceeds_max_quota) std::cout << "it never fits\n";

  auto claim = client::HeldClaim::take(*client, {queue, {"worker", 1min}});
  SLUICE_TRY(claim);
  SLUICE_TRY(claim->finish());
  const auto again = client->perform(creation(small, "1"));
  if (!again && again.error().code == Code::AlreadyExists) std::cout << "it exists\n";

  bool finished = false;
  const auto on_events = [&](std::span<const client::Event> events) {
    for (const client::Event& event : events) {
      if (event.cause == Cause::Finished) finished = true;
    }
  };
  client->watch({.filter = {.kind = Kind::Unit}, .after = receipt->revision},
                {.on_events = on_events, .on_end = [&](const Error&) { finished = true; }});
  while (!finished) client->poll();

  const auto page = client->list({.kind = Kind::Unit, .queue = "q"});
  SLUICE_TRY(page);
  for (const ObjectPtr& unit : page->objects) {
    std::cout << unit->key().name << ' ' << to_string(phase_of(*unit)) << '\n';
  }
  return {};
}

}  // namespace

int main() {
  const Result<> done = tell_story();
  if (!done) std::cerr << to_string(done.error()) << '\n';
  return done ? 0 : 1;
}
