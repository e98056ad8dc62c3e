#include "tools/generate/manual.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/model/syntax.h"
#include "tools/command/help.h"

namespace sluice::generate {
namespace {

// A line that roff shows as it is, so that it can be copied to a shell.
std::string literal(std::string_view text) {
  std::string line = text.starts_with('.') ? "\\&" : "";
  for (const char c : text) {
    switch (c) {
      case '\\':
        line += "\\e";
        break;
      case '-':
        line += "\\-";
        break;
      case '\'':
        line += "\\(aq";
        break;
      case '`':
        line += "\\(ga";
        break;
      case '~':
        line += "\\(ti";
        break;
      case '^':
        line += "\\(ha";
        break;
      default:
        line += c;
    }
  }
  return line;
}

std::string manual_item(std::string_view name, std::string_view value, std::string_view help) {
  return fmt::format(".TP\n\\fB{}\\fR{}\\fI{}\\fR\n{}\n", literal(name),
                     name.empty() || value.empty() ? "" : " ", literal(value), literal(help));
}

// Without those in `common`.
std::string manual_options(const OutlinedCommand& item, std::span<const Flag> common = {}) {
  std::string text;
  for (const Option& option : item.command->options) {
    if (option.names.empty()) text += manual_item({}, option.value, option.help);
  }
  for (const Flag& flag : item.flags) {
    if (std::ranges::count(common, flag.name, &Flag::name) > 0) continue;
    text += manual_item(flag.letter.empty() ? flag.name : flag.letter + ", " + flag.name,
                        flag.value, flag.help + (flag.repeats ? " (repeatable)" : ""));
  }
  return text;
}

std::string manual_example(std::string_view lines) {
  std::string text = ".PP\n.EX\n";
  while (!lines.empty()) text += literal(take_until(lines, '\n')) + '\n';
  return text + ".EE\n";
}

std::string manual_section(const OutlinedCommand& item, std::span<const Flag> common) {
  const Command& command = *item.command;
  std::string text = fmt::format(".SS {}\n{}.\n", literal(item.path), literal(command.summary));
  if (!command.details.empty()) text += literal(command.details) + '\n';
  if (!command.run) return text;
  text += fmt::format(".PP\n\\fB{}\\fR{}\n", literal(item.path), literal(synopsis(command)));
  return text + manual_options(item, common) + manual_example(command.example);
}

}  // namespace

std::string manual_page(std::span<const OutlinedCommand> outlined, std::string_view version) {
  const OutlinedCommand& program = outlined.front();
  std::string commands;
  for (const OutlinedCommand& item : outlined.subspan(1))
    commands += manual_section(item, program.flags);
  return fmt::format(R"roff(.TH SLUICE 1 "" "sluice {}"
.nh
.ad l
.SH NAME
sluice \- {}
.SH SYNOPSIS
\fBsluice\fR [\fB\-\-server\fR \fIADDRESS\fR] \fICOMMAND\fR ...
.SH OPTIONS
{}.SH COMMANDS
{}.SH EXIT STATUS
0 if the command was done, 1 if it was refused or failed, and 2 for wrong usage.
.SH EXAMPLES
{})roff",
                     version, literal(program.command->summary), manual_options(program), commands,
                     manual_example(program.command->example));
}

}  // namespace sluice::generate
