#include "tools/generate/outline.h"

#include "tools/command/help.h"

namespace sluice::generate {
namespace {

void add_commands(const Command& command, const std::string& path,
                  std::vector<OutlinedCommand>& outlined) {
  OutlinedCommand& item = outlined.emplace_back(OutlinedCommand{path, &command});
  Invocation unread;
  for (const Option& option : listed_options(command, connection_options(unread))) {
    item.flags.push_back({std::string(display_name(option)), std::string(letter_of(option)),
                          option.value, option.help, repeats(option)});
  }
  for (const Command& sub : command.subcommands) add_commands(sub, path + ' ' + sub.name, outlined);
}

}  // namespace

std::vector<OutlinedCommand> outline(const Command& program) {
  std::vector<OutlinedCommand> outlined;
  add_commands(program, program.name, outlined);
  return outlined;
}

}  // namespace sluice::generate
