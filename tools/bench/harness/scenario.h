#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tools/bench/harness/workspace.h"
#include "tools/command/command.h"

namespace sluice::bench {

// What a scenario has measured, in the order in which it is shown.
class Report {
 public:
  struct Figure {
    std::string name;  // In lowerCamelCase, ending in its unit: "latencyP99Micros".
    std::string label;
    double value = 0;
    std::string unit;
  };

  void count(std::string name, std::string label, double value);
  void rate(std::string name, std::string label, double count, double seconds);
  void micros(std::string name, std::string label, double value);
  void seconds(std::string name, std::string label, double value);
  void bytes(std::string name, std::string label, double value);
  void percent(std::string name, std::string label, double share);  // Of a share from 0 to 1.
  void mebibytes(std::string name, std::string label, double bytes);
  void ratio(std::string name, std::string label, double value);

  const std::vector<Figure>& figures() const { return figures_; }

 private:
  std::vector<Figure> figures_;
};

std::string figure_text(
    double value);  // With about three significant digits, or as a whole number.

// The workspace's directory is new, empty, and removed afterwards. A run whose counts are wrong is
// an error.
using Scenario = std::function<Result<>(const Workspace& workspace, Report& report)>;

// Gives the command its run function, and the options that all scenarios have: --sluice, --dir and
// -o.
Command scenario_command(Command command, Scenario scenario);

// The error for a count that is not what the scenario must have caused.
Result<> expect_count(std::string_view what, std::size_t found, std::size_t expected);

}  // namespace sluice::bench
