#include "tools/bench/heavy/command.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <memory>

#include "storage/codec/json/value.h"
#include "tools/bench/harness/scenario.h"
#include "tools/bench/heavy/scenarios.h"
#include "tools/command/output.h"

namespace sluice::bench {
namespace {

struct HeavyOptions {
  std::vector<const HeavyScenario*> chosen;
  TrialOptions trial;
  Workspace parent = Workspace::defaults();
  Format format = Format::Table;
};

struct Column {
  const char* heading;  // Null for a figure that the table shows with the outcome.
  const char* name;     // In JSON, where the unit follows it.
  std::optional<double> Measurement::*figure;
  double factor = 1;
  const char* unit = "";
  const char* json_unit = "";
  bool has_ratio = false;
};

constexpr std::array<Column, 11> columns{{
    {"WALL", "wall", &Measurement::wall, 1, " s", "Seconds"},
    {"STALL", "stall", &Measurement::stall, 1e3, " ms", "Millis"},
    {"TXN-STALL", "transactionStall", &Measurement::transaction_stall, 1e3, " ms", "Millis"},
    {"SAME-TREE", "sameTree", &Measurement::same_tree_admission, 1e3, " ms", "Millis"},
    {"OTHER-TREE", "otherTree", &Measurement::other_tree_admission, 1e3, " ms", "Millis"},
    {"CPU", "cpu", &Measurement::cpu, 1, " s", "Seconds", true},
    {"CPU-EACH", "cpuEach", &Measurement::cpu_each, 1e6, " us", "Micros", true},
    {"TOTAL-CPU", "totalCpu", &Measurement::total_cpu, 1, " s", "Seconds", true},
    {"MEMORY", "peak", &Measurement::peak_bytes, 1.0 / (1 << 20), " MiB", "MiB", true},
    {nullptr, "failedWrites", &Measurement::failed_writes},
    {nullptr, "leaderChanges", &Measurement::leader_changes},
}};

const char* outcome_word(const Measurement& measured) {
  constexpr std::array words{"right", "unfinished", "failed"};
  return words.at(static_cast<std::size_t>(measured.outcome));
}

std::optional<double> shown_figure(const Measurement& measured, const Column& column) {
  const std::optional<double> value = measured.*column.figure;
  return value ? std::optional(*value * column.factor) : std::nullopt;
}

// Of the last two trials, if both came to their end.
std::optional<double> ratio_of(std::span<const Measurement> trials, const Column& column) {
  if (!column.has_ratio || trials.size() < 2) return std::nullopt;
  const Measurement& small = trials[trials.size() - 2];
  const Measurement& large = trials.back();
  const std::optional<double> few = small.*column.figure;
  const std::optional<double> many = large.*column.figure;
  const bool ended = small.outcome == TrialOutcome::Right && large.outcome == TrialOutcome::Right;
  return ended && few && many ? std::optional(*many / *few) : std::nullopt;
}

// The rows are printed as they come, so the columns start out wide enough.
Table heavy_table() {
  std::vector<std::string> headings{"SCENARIO", "SIZE"};
  std::vector<std::string> widest{"usage-preemption", "10000 preemptors"};
  for (const Column& column : columns) {
    if (column.heading == nullptr) continue;
    headings.emplace_back(column.heading);
    widest.emplace_back("00000 ms");
  }
  headings.emplace_back("OUTCOME");
  Table table(std::move(headings));
  table.widen(widest);
  return table;
}

void add_rows(Table& table, const HeavyScenario& scenario, std::span<const Measurement> trials) {
  const auto row = [&](std::string size, const auto& figure_of, const char* unit) {
    std::vector<std::string> cells{std::string(scenario.name), std::move(size)};
    for (const Column& column : columns) {
      if (column.heading == nullptr) continue;
      const std::optional<double> value = figure_of(column);
      cells.push_back(value ? figure_text(*value) + (unit == nullptr ? column.unit : unit) : "");
    }
    return cells;
  };
  for (const Measurement& measured : trials) {
    auto cells = row(
        fmt::format("{} {}", measured.size, scenario.counted),
        [&](const Column& column) { return shown_figure(measured, column); }, nullptr);
    std::string& outcome = cells.emplace_back(outcome_word(measured));
    if (!measured.wall) outcome += " in its preparation";
    if (measured.failed_writes && measured.leader_changes) {
      outcome += fmt::format("; {} failed writes, {} changes of leader", *measured.failed_writes,
                             *measured.leader_changes);
    }
    table.add(std::move(cells));
  }
  if (trials.size() < 2) return;
  table.add(row(
      "ratio", [&](const Column& column) { return ratio_of(trials, column); }, "x"));
}

codec::Json trials_json(std::span<const Measurement> trials) {
  const auto set = [](codec::Json& object, const std::string& name, std::optional<double> value) {
    if (value) object.set(name, codec::Json::number(figure_text(*value)));
  };
  List<codec::Json> runs;
  for (const Measurement& measured : trials) {
    codec::Json run = codec::Json::object();
    set(run, "size", static_cast<double>(measured.size));
    run.set("outcome", codec::Json::string(outcome_word(measured)));
    for (const Column& column : columns) {
      set(run, std::string(column.name) + column.json_unit, shown_figure(measured, column));
    }
    runs.push_back(std::move(run));
  }
  codec::Json all = codec::Json::object();
  all.set("runs", codec::Json::array(std::move(runs)));
  for (const Column& column : columns) {
    set(all, std::string(column.name) + "Ratio", ratio_of(trials, column));
  }
  return all;
}

Result<std::vector<Measurement>> run_trials(const HeavyScenario& scenario,
                                            const HeavyOptions& options) {
  std::vector<Measurement> trials;
  for (const std::size_t size : scenario.sizes) {
    SLUICE_TRY(in_temporary_directory(options.parent, [&](const Workspace& workspace) {
      return Trial::run(workspace, scenario, size, options.trial).map([&](Measurement measured) {
        trials.push_back(std::move(measured));
      });
    }));
  }
  return trials;
}

// A wrong outcome fails the command only at its end, so that the other figures are not lost.
Result<> run_heavy(const HeavyOptions& options) {
  warn_if_in_memory(options.parent.directory);
  Table table = heavy_table();
  codec::Json all = codec::Json::object();
  std::vector<std::string> failures;
  for (const HeavyScenario& scenario : heavy_scenarios()) {
    if (!options.chosen.empty() && std::ranges::count(options.chosen, &scenario) == 0) continue;
    const auto trials = run_trials(scenario, options);
    SLUICE_TRY(trials);
    for (const Measurement& measured : *trials) {
      if (measured.outcome != TrialOutcome::Failed) continue;
      failures.push_back(
          fmt::format("{} at {}: {}", scenario.name, measured.size, measured.failure));
    }
    if (options.format == Format::Json) {
      all.set(scenario.name, trials_json(*trials));
    } else {
      add_rows(table, scenario, *trials);
      table.print_rows();
      flush_output();
    }
  }
  if (options.format == Format::Json) print(codec::to_pretty_string(all));
  if (failures.empty()) return {};
  return fail(Code::Invalid, join(failures, "; "));
}

}  // namespace

Command heavy_command() {
  auto options = std::make_shared<HeavyOptions>();
  std::vector<std::string_view> names(heavy_scenarios().size());
  std::ranges::transform(heavy_scenarios(), names.begin(), &HeavyScenario::name);
  const auto into_chosen = [options, names](std::string_view word) {
    return choose(word, names).map([&](std::size_t at) {
      options->chosen.push_back(&heavy_scenarios()[at]);
    });
  };
  Command command{
      .name = "heavy",
      .summary = "Measure how long heavy admission work holds up other clients, and how it scales",
      .details =
          "Each scenario runs at its full size and at a tenth of it, while a bystander asks "
          "for the status and submits units that fit. The scenario `group` needs etcd on PATH.",
      .example = "sluice-bench heavy\nsluice-bench heavy reclaim backlog --limit 1m",
      .options = {{"", "SCENARIO", "By default all of: " + join({names.begin(), names.end()}, ", "),
                   into_chosen, Use::Repeated},
                  {"--scale-down", "N", "Divide every size by this (default 1)",
                   into(options->trial.divisor, 1)},
                  {"--limit", "DURATION", "When a run is given up as unfinished (default 20s)",
                   into(options->trial.limit)},
                  output_option(options->format, {Format::Table, Format::Json})},
      .run = [options](Invocation&) { return run_heavy(*options); }};
  add_workspace_options(command, options->parent);
  return command;
}

}  // namespace sluice::bench
