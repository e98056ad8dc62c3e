#include "tools/generate/outline.h"

#include "tools/command/help.h"

namespace sluice::generate {
namespace {

void add_entries(const Command& command, const std::string& path, std::vector<Entry>& entries) {
  Entry& entry = entries.emplace_back(Entry{path, &command});
  Invocation unread;
  for (const Option& option : listed_options(command, connection_options(unread))) {
    entry.flags.push_back({std::string(display_name(option)), std::string(letter_of(option)),
                           option.value, option.help, repeats(option)});
  }
  for (const Command& sub : command.subcommands) add_entries(sub, path + ' ' + sub.name, entries);
}

}  // namespace

std::vector<Entry> outline(const Command& program) {
  std::vector<Entry> entries;
  add_entries(program, program.name, entries);
  return entries;
}

}  // namespace sluice::generate
