#include <algorithm>
#include <memory>

#include "engine/model/annotations.h"
#include "tools/bench/harness/scenario.h"
#include "tools/bench/harness/server.h"
#include "tools/bench/harness/timing.h"
#include "tools/bench/harness/workload.h"
#include "tools/bench/scenarios/commands.h"

namespace sluice::bench {
namespace {

struct ExplainOptions {
  std::size_t waiting = 1'000'000;
  std::size_t running = 1000;
  std::size_t rounds = 60;
};

// One core, for an hour and a second more than the unit before.
Box<Definition> timed_unit(std::size_t index) {
  Box<Definition> unit = small_unit(index, {whole("cpu", 1)});
  set_label(unit.edit().metadata.annotations, annotation::expected_duration,
            format_duration(std::chrono::hours(1) + std::chrono::seconds(index)));
  return unit;
}

// In turn the head of the line, its middle and its end.
Result<> explain_one(client::Client& client, const ExplainOptions& options, std::size_t round) {
  const std::size_t ahead = round % 3 * (options.waiting - 1) / 2;
  const Result<Explanation> answer = client.explain(unit_key(options.running + ahead));
  SLUICE_TRY(answer);
  SLUICE_TRY(expect_count("units are ahead",
                          answer->position ? answer->position->in_cluster_queue : -1, ahead));
  const auto priorities = std::ranges::count_if(
      answer->remedies, [](const Remedy& remedy) { return remedy.priority == 1; });
  SLUICE_TRY(expect_count("remedies are a priority of 1", priorities, 1));
  return ahead > 0 ? Result<>() : expect_count("starts are known", answer->start->time ? 1 : 0, 1);
}

Result<> ask_about_one_more_core(client::Client& client, const ExplainOptions& options) {
  const Result<ObjectPtr> queue = client.get({Kind::ClusterQueue, {}, queue_name});
  SLUICE_TRY(queue);
  Box<Definition> larger = (*queue)->definition;
  ResourceGroup& group = std::get<ClusterQueueSpec>(larger.edit().spec).resource_groups.edit()[0];
  group.flavors.edit()[0].resources.edit()[0].nominal_quota = {std::to_string(options.running + 1)};
  const Result<Consequences> answer = client.what_if({larger});
  SLUICE_TRY(answer);
  return expect_count("units would be admitted", answer->unknown.empty() ? answer->units.size() : 0,
                      1);
}

Result<> measure_answers(const Workspace& workspace, const ExplainOptions& options,
                         Report& report) {
  const auto server = Server::start(workspace);
  SLUICE_TRY(server);
  auto client = (*server)->connect();
  SLUICE_TRY(client);
  SLUICE_TRY(
      create_queue(*client, {whole("cpu", options.running)}, PreemptionPolicy::LowerPriority));
  SLUICE_TRY(load_units(*client, options.running + options.waiting, timed_unit));
  (*server)->await_idle();
  SLUICE_TRY(expect_queue(*client, options.waiting, options.running));

  // Timed alone, and then again beside the second client, which takes CPU of its own.
  const auto measure = [&](const std::string& name, const std::string& label, std::size_t rounds,
                           const std::function<Result<>(std::size_t)>& ask) -> Result<> {
    Samples micros;
    const auto run_rounds = [&]() -> Result<> {
      for (std::size_t round = 0; round < rounds; ++round) {
        const Stopwatch stopwatch;
        SLUICE_TRY(ask(round));
        micros.add(stopwatch.micros());
      }
      return {};
    };
    SLUICE_TRY(run_rounds());
    report.micros(name + "Median", label + ", median", micros.median());
    report.micros(name + "Max", label + ", longest", micros.percentile(100));
    const Result<double> stall = (*server)->longest_stall_during(run_rounds);
    SLUICE_TRY(stall);
    report.micros(name + "Stall", label + ", second client's longest wait", *stall);
    return {};
  };

  report.count("waiting", "waiting units", static_cast<double>(options.waiting));
  report.count("running", "running units", static_cast<double>(options.running));
  SLUICE_TRY(measure("explain", "explain", options.rounds,
                     [&](std::size_t round) { return explain_one(*client, options, round); }));
  const std::size_t few_rounds = 1 + options.rounds / 10;
  SLUICE_TRY(measure("whatIf", "what-if", few_rounds,
                     [&](std::size_t) { return ask_about_one_more_core(*client, options); }));
  std::size_t starts = 0;
  SLUICE_TRY(measure("estimates", "estimates", few_rounds, [&](std::size_t) {
    return client->estimate({Kind::ClusterQueue, {}, queue_name}).map([&](const Estimates& answer) {
      starts = answer.starts.size();
    });
  }));
  report.count("starts", "units with a known start", static_cast<double>(starts));
  return expect_queue(*client, options.waiting, options.running);
}

}  // namespace

Command explain_command() {
  auto options = std::make_shared<ExplainOptions>();
  return scenario_command(
      {.name = "explain",
       .summary = "Time explain, what-if and estimates behind a long backlog",
       .details = "Another client keeps asking for the server's status meanwhile, which shows how "
                  "long the answers hold up everybody else.",
       .example = "sluice-bench explain --waiting 100000",
       .options = {{"--waiting", "N", "Waiting units (default 1000000)",
                    into(options->waiting, 1, 1'000'000'000)},
                   {"--running", "N", "Running units (default 1000)",
                    into(options->running, 1, 2500)},
                   {"--rounds", "N", "Timed explanations (default 60)", into(options->rounds, 1)}}},
      [options](const Workspace& workspace, Report& report) {
        return measure_answers(workspace, *options, report);
      });
}

}  // namespace sluice::bench
