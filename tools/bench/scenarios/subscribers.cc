#include <fmt/core.h>

#include <functional>
#include <memory>
#include <thread>
#include <vector>

#include "tools/bench/harness/scenario.h"
#include "tools/bench/harness/timing.h"
#include "tools/bench/harness/workload.h"
#include "tools/bench/scenarios/commands.h"
#include "tools/bench/scenarios/subscriber_pool.h"

namespace sluice::bench {
namespace {

struct SubscriberLoad {
  std::size_t subscribers = 0;
  std::size_t units = 0;
  std::size_t queues = 1;  // Local ones, which take the units in turn and share one quota.
  std::size_t window = 1024;
};

Result<client::Client> prepare_queues(const Server& server, const SubscriberLoad& load) {
  auto client = server.connect();
  SLUICE_TRY(client);
  SLUICE_TRY(create_queue(*client, {whole("cpu", load.window)}));
  Transaction queues;
  for (std::size_t queue = 0; queue < load.queues; ++queue) {
    queues.operations.push_back(local_queue_creation(numbered_queue(queue), queue_name));
  }
  SLUICE_TRY(client->transact(std::move(queues)));
  return client;
}

// The quota fits the window, so a unit is admitted when its submission is answered. That spares the
// producer a watch of its own.
Result<> produce_lifecycles(client::Client& client, const SubscriberLoad& load) {
  FirstError finishes;
  const auto finish = [&](const Result<api::Receipt>& reply) {
    if (!reply) {
      ++finishes.replies;
      return finishes.note(reply.error());
    }
    client.send(transaction_of({reply->results.at(0).key, op::Finish{}}), finishes.on_reply());
  };
  for (std::size_t sent = 0; finishes.replies < (finishes.result ? load.units : sent);
       client.poll()) {
    for (; finishes.result && sent < std::min(load.units, finishes.replies + load.window); ++sent) {
      Box<Definition> unit = typical_unit(sent);
      spec_of(unit).queue_name = numbered_queue(sent % load.queues);
      client.send(transaction_of(creation(std::move(unit))), finish);
    }
  }
  SLUICE_TRY(finishes.result);
  return expect_queue(client, 0, 0);
}

// Runs each follower on a thread of its own, and returns the time until the last has seen all.
Result<double> time_followers(std::unique_ptr<Server> server, client::Client& producer,
                              const SubscriberLoad& load, const std::vector<EventCount>& counts,
                              const std::vector<std::function<Result<>()>>& followers) {
  std::vector<Result<>> results(followers.size());
  const Stopwatch stopwatch;
  {
    std::vector<std::jthread> threads;
    for (std::size_t i = 0; i < followers.size(); ++i) {
      threads.emplace_back([&, i] { results[i] = followers[i](); });
    }
    const Result<> produced = produce_lifecycles(producer, load);
    if (!produced) server.reset();  // Or the followers would wait for ever.
    SLUICE_TRY(produced);
  }
  const double seconds = stopwatch.seconds();
  for (const Result<>& result : results) SLUICE_TRY(result);
  for (const EventCount& seen : counts) SLUICE_TRY(seen.check());
  return seconds;
}

// Starts the watch of `seen` on a new client, and returns what follows it to its end.
Result<std::function<Result<>()>> subscribe_client(const Server& server, EventCount& seen) {
  struct Follower {
    client::Client client;
    FirstError watch;
  };
  auto client = server.connect();
  SLUICE_TRY(client);
  const auto follower = std::make_shared<Follower>(Follower{*std::move(client)});
  FirstError& watch = follower->watch;
  const auto count = [&](std::span<const client::Event> events) {
    for (const client::Event& event : events) {
      const Result<> counted = seen.count(event.revision, event.key.kind, event.cause);
      if (!counted) watch.note(counted.error());
    }
  };
  follower->client.watch({seen.filter}, {.on_start = [&](Revision head) { seen.last = head; },
                                         .on_events = count,
                                         .on_end = [&](const Error& why) { watch.note(why); }});
  while (watch.result && seen.last == Revision{}) follower->client.poll();
  return [follower, &seen] {
    while (follower->watch.result && !seen.complete()) follower->client.poll();
    return follower->watch.result;
  };
}

Result<> measure_fan_out(const SubscriberLoad& load, const Workspace& workspace, Report& report) {
  auto server = Server::start(workspace / "server");
  SLUICE_TRY(server);
  auto producer = prepare_queues(**server, load);
  SLUICE_TRY(producer);
  std::vector<EventCount> counts(load.subscribers, {.units = load.units});
  std::vector<std::function<Result<>()>> followers;
  for (EventCount& seen : counts) {
    auto follower = subscribe_client(**server, seen);
    SLUICE_TRY(follower);
    followers.push_back(*std::move(follower));
  }
  const auto seconds = time_followers(*std::move(server), *producer, load, counts, followers);
  SLUICE_TRY(seconds);

  double events = 0;
  for (const EventCount& seen : counts) events += static_cast<double>(seen.events);
  report.count("events", fmt::format("events to {} subscribers, with no gap", load.subscribers),
               events);
  report.rate("events", "events delivered", events, *seconds);
  report.rate("lifecycles", "lifecycles meanwhile", static_cast<double>(load.units), *seconds);
  return {};
}

Result<double> time_pool(const Workspace& workspace, const SubscriberLoad& load,
                         std::vector<EventCount> counts, std::size_t connections) {
  auto server = Server::start(workspace);
  SLUICE_TRY(server);
  auto producer = prepare_queues(**server, load);
  SLUICE_TRY(producer);
  const auto pool = SubscriberPool::start(**server, counts, connections);
  SLUICE_TRY(pool);
  return time_followers(*std::move(server), *producer, load, counts,
                        {[&] { return (*pool)->follow(); }});
}

// The same events are delivered in every run. The lone subscriber is timed before and after, since
// a machine's speed drifts.
Result<> measure_queue_subscribers(SubscriberLoad load, const Workspace& workspace,
                                   Report& report) {
  load.queues = load.subscribers;
  const std::vector<EventCount> lone{{.filter = {.kind = Kind::Unit}, .units = load.units}};
  std::vector<EventCount> many;
  for (std::size_t queue = 0; queue < load.queues; ++queue) {
    many.push_back({.filter = {.kind = Kind::Unit, .queue = numbered_queue(queue)},
                    .units = (load.units + load.queues - 1 - queue) / load.queues});
  }
  const auto before = time_pool(workspace / "before", load, lone, 1);
  SLUICE_TRY(before);
  const auto shared = time_pool(workspace / "shared", load, many, 1);
  SLUICE_TRY(shared);
  const auto apart = time_pool(workspace / "apart", load, many, many.size());
  SLUICE_TRY(apart);
  const auto after = time_pool(workspace / "after", load, lone, 1);
  SLUICE_TRY(after);

  const auto units = static_cast<double>(load.units);
  const double one = (*before + *after) / 2;
  report.rate("one", "lifecycles with one subscriber to all queues", units, one);
  report.rate("shared", fmt::format("with {} on one connection", many.size()), units, *shared);
  report.rate("apart", fmt::format("with {} on a connection each", many.size()), units, *apart);
  report.ratio("sharedToOne", "one connection / one subscriber", one / *shared);
  report.ratio("apartToOne", "a connection each / one subscriber", one / *apart);
  return {};
}

std::vector<Option> subscriber_options(SubscriberLoad& load, std::size_t subscribers_max) {
  return {{"--subscribers", "N", fmt::format("Subscribers (default {})", load.subscribers),
           into(load.subscribers, 1, subscribers_max)},
          {"--units", "N", fmt::format("Lifecycles (default {})", load.units), into(load.units, 1)},
          {"--window", "N", fmt::format("Units under way at once (default {})", load.window),
           into(load.window, 1)}};
}

}  // namespace

Command fan_out_command() {
  auto load = std::make_shared<SubscriberLoad>(SubscriberLoad{.subscribers = 100, .units = 50'000});
  return scenario_command(
      {.name = "fan-out",
       .summary = "Count the events that 100 subscribers to everything get in a second",
       .details = "Each subscriber is a client with a thread and a connection of its own, and "
                  "checks that no revision is missing. The time ends when the last has seen all.",
       .example = "sluice-bench fan-out --subscribers 10",
       .options = subscriber_options(*load, 500)},
      [load](const Workspace& workspace, Report& report) {
        return measure_fan_out(*load, workspace, report);
      });
}

Command queue_subscribers_command() {
  auto load =
      std::make_shared<SubscriberLoad>(SubscriberLoad{.subscribers = 1000, .units = 200'000});
  return scenario_command(
      {.name = "queue-subscribers",
       .summary = "Compare the lifecycle rate with a subscriber for each of 1,000 queues and one",
       .details = "The queues take the units in turn. Their subscribers first share a connection, "
                  "and then have one each.",
       .example = "sluice-bench queue-subscribers --subscribers 100",
       .options = subscriber_options(*load, 8000)},
      [load](const Workspace& workspace, Report& report) {
        return measure_queue_subscribers(*load, workspace, report);
      });
}

}  // namespace sluice::bench
