#include "tools/cli/cluster/plugin.h"

#include <fmt/core.h>

#include <algorithm>
#include <string_view>
#include <utility>

#include "engine/model/syntax.h"

namespace sluice::cli {
namespace {

void fit_help_to_kubectl(Command& command) {
  constexpr std::string_view of_the_past = "--at";  // A cluster serves only the present.
  command.uses_server = false;
  std::erase_if(command.options, [&](const Option& option) { return option.names == of_the_past; });
  const std::string examples = std::exchange(command.example, {});
  for (std::string_view rest = examples; !rest.empty();) {
    const std::string_view line = take_until(rest, '\n');
    if (line.find(of_the_past) != std::string_view::npos) continue;
    command.example += fmt::format("kubectl {}\n", line);
  }
  for (Command& sub : command.subcommands) fit_help_to_kubectl(sub);
}

}  // namespace

Command as_kubectl_plugin(Command program, const std::vector<std::string>& arguments) {
  program.name = "kubectl sluice";
  program.summary = "Read sluice's queues and units through a cluster, and explain why a job waits";
  program.details = "To change them, use kubectl itself.";
  program.example = "sluice get units\nsluice explain job/train -n research";
  std::erase_if(program.subcommands, [&](const Command& sub) {
    return !sub.reads_cluster && std::ranges::count(arguments, sub.name) == 0;
  });
  fit_help_to_kubectl(program);
  return program;
}

}  // namespace sluice::cli
