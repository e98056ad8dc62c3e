#include "tools/bench/harness/scenario.h"

#include <fmt/core.h>

#include <cmath>
#include <memory>
#include <utility>

#include "storage/codec/json/value.h"
#include "tools/command/output.h"

namespace sluice::bench {
namespace {

struct SharedOptions {
  Workspace parent = Workspace::defaults();
  Format format = Format::Table;
};

void print_report(const Report& measured, Format format) {
  if (format == Format::Json) {
    codec::Json all = codec::Json::object();
    for (const auto& figure : measured.figures()) {
      all.set(figure.name, codec::Json::number(figure_text(figure.value)));
    }
    return print(codec::to_pretty_string(all));
  }
  Table table({"MEASURE", "RESULT"});
  for (const auto& figure : measured.figures()) {
    table.add({figure.label, figure_text(figure.value) + figure.unit});
  }
  table.print_rows();
}

Result<> run_scenario(const Scenario& scenario, const SharedOptions& options) {
  warn_if_in_memory(options.parent.directory);
  Report measured;
  SLUICE_TRY(in_temporary_directory(
      options.parent, [&](const Workspace& workspace) { return scenario(workspace, measured); }));
  print_report(measured, options.format);
  return {};
}

}  // namespace

std::string figure_text(double value) {
  const int decimals = value >= 100 || value == std::round(value) ? 0 : value >= 10 ? 1 : 2;
  return fmt::format("{:.{}f}", std::isfinite(value) ? value : 0, decimals);
}

void Report::count(std::string name, std::string label, double value) {
  figures_.push_back({std::move(name), std::move(label), value, ""});
}
void Report::rate(std::string name, std::string label, double count, double seconds) {
  figures_.push_back({std::move(name) + "PerSecond", std::move(label), count / seconds, "/s"});
}
void Report::micros(std::string name, std::string label, double value) {
  figures_.push_back({std::move(name) + "Micros", std::move(label), value, " us"});
}
void Report::seconds(std::string name, std::string label, double value) {
  figures_.push_back({std::move(name) + "Seconds", std::move(label), value, " s"});
}
void Report::bytes(std::string name, std::string label, double value) {
  figures_.push_back({std::move(name) + "Bytes", std::move(label), std::round(value), " B"});
}
void Report::percent(std::string name, std::string label, double share) {
  figures_.push_back({std::move(name) + "Percent", std::move(label), share * 100, "%"});
}
void Report::mebibytes(std::string name, std::string label, double bytes) {
  figures_.push_back({std::move(name) + "MiB", std::move(label), bytes / (1 << 20), " MiB"});
}
void Report::ratio(std::string name, std::string label, double value) {
  figures_.push_back({std::move(name) + "Ratio", std::move(label), value, "x"});
}

Command scenario_command(Command command, Scenario scenario) {
  auto options = std::make_shared<SharedOptions>();
  add_workspace_options(command, options->parent);
  command.options.push_back(output_option(options->format, {Format::Table, Format::Json}));
  command.run = [options, scenario = std::move(scenario)](Invocation&) {
    return run_scenario(scenario, *options);
  };
  return command;
}

Result<> expect_count(std::string_view what, std::size_t found, std::size_t expected) {
  if (found == expected) return {};
  return fail(Code::Invalid,
              fmt::format("the run is wrong: {} {}, where {} were due", found, what, expected));
}

}  // namespace sluice::bench
