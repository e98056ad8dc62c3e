#include "tools/bench/scenarios/lifecycle.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <vector>

#include "tools/bench/harness/port.h"
#include "tools/bench/harness/workload.h"
#include "tools/bench/scenarios/commands.h"
#include "tools/bench/scenarios/http_lifecycle.h"

namespace sluice::bench {
namespace {

// Submits units, and finishes each when it sees its admission. It subscribes to everything, so a
// missing event shows as a gap in the revisions.
class LifecycleDriver {
 public:
  LifecycleDriver(client::Client& client, const LifecycleLoad& load, Samples& admission_micros)
      : client_(client), load_(load), admission_micros_(admission_micros) {}

  Result<> run() {
    submitted_at_.reserve(load_.units);
    const auto watch =
        client_.watch({}, {.on_start = [this](Revision head) { start(head); },
                           .on_events = [this](auto events) { follow(events); },
                           .on_end = [this](const Error& why) { calls_.note(why); }});
    while (calls_.result && (finished_ < load_.units || calls_.replies < 2 * load_.units)) {
      client_.poll(submit_due());
    }
    client_.cancel(watch);
    SLUICE_TRY(calls_.result);
    SLUICE_TRY(expect_count("creation events", created_, load_.units));
    return expect_count("admission events", admitted_, load_.units);
  }

 private:
  void start(Revision head) {
    last_ = head;
    started_at_ = clock_.micros();
  }

  // Returns when more will be due, unless that depends on the server.
  std::optional<Duration> submit_due() {
    // Waking for each unit would take a core from the server. The delay counts as latency.
    constexpr double pause_micros_min = 200;
    if (!started_at_) return std::nullopt;
    for (std::size_t index = submitted_at_.size(); index < load_.units; ++index) {
      const double now = clock_.micros();
      if (load_.rate == 0 && index >= finished_ + load_.window) break;
      const double due =
          load_.rate == 0 ? now : *started_at_ + static_cast<double>(index) * 1e6 / load_.rate;
      if (due > now) return Duration(std::lround(std::max(due - now, pause_micros_min)));
      client_.send(transaction_of(creation(typical_unit(index))), calls_.on_reply());
      submitted_at_.push_back(due);
    }
    return std::nullopt;
  }

  void follow(std::span<const client::Event> events) {
    for (const client::Event& event : events) {
      if (event.revision != next(last_)) {
        calls_.note({Code::Invalid, fmt::format("the subscriber got revision {} after {}",
                                                number(event.revision), number(last_))});
      }
      last_ = event.revision;
      if (event.key.kind != Kind::Unit) continue;
      if (event.cause == Cause::Created) ++created_;
      if (event.cause == Cause::Finished) ++finished_;
      if (event.cause != Cause::Admitted) continue;
      if (++admitted_ - finished_ > load_.quota && load_.quota != 0) {
        calls_.note({Code::Invalid, "the run is wrong: more units hold quota than fit"});
      }
      admission_micros_.add(clock_.micros() - submitted_at_.at(unit_index(event.key)));
      client_.send(transaction_of({event.key, op::Finish{}}), calls_.on_reply());
    }
  }

  client::Client& client_;
  const LifecycleLoad& load_;
  Samples& admission_micros_;
  const Stopwatch clock_;
  FirstError calls_;
  std::optional<double> started_at_;  // Of the watch.
  std::vector<double> submitted_at_;
  Revision last_{};
  std::size_t created_ = 0;
  std::size_t admitted_ = 0;
  std::size_t finished_ = 0;
};

// The disk is timed between the requests, so that both meet the same conditions.
Result<> measure_lone_requests(const Workspace& workspace, std::size_t units, Report& report) {
  const auto server = Server::start(workspace);
  SLUICE_TRY(server);
  auto client = (*server)->connect();
  SLUICE_TRY(client);
  SLUICE_TRY(create_queue(*client, {whole("cpu", 1)}));

  Samples requests;
  Samples syncs;
  std::size_t admitted = 0;
  for (std::size_t index = 0; index < units; ++index) {
    for (Operation step :
         {creation(typical_unit(index)), Operation(unit_key(index), op::Finish{})}) {
      const Stopwatch stopwatch;
      const auto done = client->perform(std::move(step));
      requests.add(stopwatch.micros());
      SLUICE_TRY(done);
      if (done->epoch != Revision{}) ++admitted;

      const auto sync = bare_sync_micros(workspace.directory + "/bare");
      SLUICE_TRY(sync);
      syncs.add(*sync);
    }
  }
  SLUICE_TRY(expect_count("lone units were admitted", admitted, units));
  report.micros("loneRequestP50", "lone request, median", requests.median());
  report.micros("loneRequestP99", "lone request, p99", requests.percentile(99));
  report.micros("bareSyncP50", "bare append and sync, median", syncs.median());
  report.micros("bareSyncP99", "bare append and sync, p99", syncs.percentile(99));
  report.ratio("loneRequestToSync", "lone request / bare sync", requests.median() / syncs.median());
  return {};
}

Result<std::vector<std::unique_ptr<Server>>> start_followers(const Workspace& workspace,
                                                             const std::string& etcd) {
  std::vector<std::unique_ptr<Server>> followers;
  while (!etcd.empty() && followers.size() < 2) {
    auto started = Server::start(workspace / fmt::format("follower-{}", followers.size()),
                                 {"--etcd", etcd, "--listen", "127.0.0.1:0"});
    SLUICE_TRY(started);
    followers.push_back(*std::move(started));
  }
  return followers;
}

double mean_cpu_seconds(const std::vector<std::unique_ptr<Server>>& servers) {
  double mean = 0;
  for (const auto& server : servers) {
    mean += server->cpu_seconds() / static_cast<double>(servers.size());
  }
  return mean;
}

struct LifecycleOptions {
  LifecycleLoad load;
  std::size_t lone_units = 1000;
};

Result<> measure_lifecycles(const LifecycleOptions& options, const Workspace& workspace,
                            Report& report) {
  auto run = run_lifecycles(workspace / "pipelined", options.load);
  SLUICE_TRY(run);
  const auto units = static_cast<double>(options.load.units);
  report.count("lifecycles", "lifecycles, every event seen", units);
  report.rate("lifecycles", "pipelined lifecycles", units, run->seconds);
  report.micros("serverCpu", "server CPU for each", run->server_cpu_seconds * 1e6 / units);
  if (!options.load.etcd.empty()) {
    report.micros("followerCpu", "a follower's CPU for each",
                  run->follower_cpu_seconds * 1e6 / units);
  }
  report_admissions(*run, report);
  if (options.load.http) return {};
  return measure_lone_requests(workspace / "lone", options.lone_units, report);
}

}  // namespace

Result<LifecycleRun> drive_lifecycles(const Server& server, client::Client& client,
                                      const LifecycleLoad& load) {
  const auto status = client.call(api::GetStatus{});
  SLUICE_TRY(status);
  LifecycleRun run;
  const double cpu_before = server.cpu_seconds();
  const Stopwatch stopwatch;
  SLUICE_TRY(load.http ? drive_over_http(status->http_address, load, run.admission_micros)
                       : LifecycleDriver(client, load, run.admission_micros).run());
  run.seconds = stopwatch.seconds();
  run.server_cpu_seconds = server.cpu_seconds() - cpu_before;
  return run;
}

Result<LifecycleRun> run_lifecycles(const Workspace& workspace, const LifecycleLoad& load) {
  std::vector<std::string> flags;
  std::string address;
  if (load.http) {
    flags = {"--http", "127.0.0.1:0"};
  } else if (load.tcp || !load.etcd.empty()) {
    const auto port = free_port();
    SLUICE_TRY(port);
    address = fmt::format("127.0.0.1:{}", *port);
    flags = {"--listen", address};
  }
  if (!load.etcd.empty()) flags.insert(flags.end(), {"--etcd", load.etcd});
  const auto server = Server::start(workspace, flags);
  SLUICE_TRY(server);
  const auto followers = start_followers(workspace, load.etcd);
  SLUICE_TRY(followers);
  auto client = (*server)->connect(address);
  SLUICE_TRY(client);
  SLUICE_TRY(create_queue(*client, {whole("cpu", load.quota == 0 ? load.window : load.quota)}));
  const double followers_before = mean_cpu_seconds(*followers);
  auto run = drive_lifecycles(**server, *client, load);
  SLUICE_TRY(run);
  SLUICE_TRY(expect_queue(*client, 0, 0));
  // The run ends when the followers have it all too.
  const Stopwatch lag;
  const auto status = client->call(api::GetStatus{});
  SLUICE_TRY(status);
  for (const auto& follower : *followers) {
    SLUICE_TRY(follower->connect().and_then(
        [&](client::Client reader) { return reader.get(unit_key(load.units - 1), status->head); }));
  }
  run->seconds += followers->empty() ? 0 : lag.seconds();
  run->follower_cpu_seconds = mean_cpu_seconds(*followers) - followers_before;
  return run;
}

void report_admissions(LifecycleRun& run, Report& report) {
  Samples& admissions = run.admission_micros;
  report.micros("admissionP50", "submit to admission event, median", admissions.median());
  report.micros("admissionP99", "submit to admission event, p99", admissions.percentile(99));
  report.micros("admissionMax", "submit to admission event, longest", admissions.percentile(100));
}

Command lifecycle_command() {
  auto options = std::make_shared<LifecycleOptions>();
  LifecycleLoad& load = options->load;
  return scenario_command(
      {.name = "lifecycle",
       .summary = "Submit units, wait for each admission event, and finish them",
       .details = "Units of 500 bytes share one quota. Every write is synced, and a subscriber "
                  "checks that no event is missing. A second part sends one request at a time, and "
                  "times a bare append and sync on the same disk between them.",
       .example = "sluice-bench lifecycle --units 50000",
       .options = {{"--units", "N", "Pipelined lifecycles (default 200000)", into(load.units, 1)},
                   {"--window", "N", "Units under way at once (default 1024)",
                    into(load.window, 1)},
                   {"--quota", "N", "Units that fit at once; the rest wait (default: the window)",
                    into(load.quota, 1)},
                   {"--http", "",
                    "Use the Kubernetes API, on up to 128 connections; no second part",
                    into(load.http)},
                   {"--tcp", "", "Pipeline over TCP on loopback, not over the Unix socket",
                    into(load.tcp)},
                   {"--etcd", "URL[,URL...]",
                    "Pipeline over TCP on a group of three nodes, through this new and empty etcd",
                    into(load.etcd)},
                   {"--lone-units", "N", "Lifecycles with one request at a time (default 1000)",
                    into(options->lone_units, 1)}}},
      [options](const Workspace& workspace, Report& report) {
        return measure_lifecycles(*options, workspace, report);
      });
}

}  // namespace sluice::bench
