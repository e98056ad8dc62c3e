#include "tools/command/question.h"

#include <unistd.h>

#include <cstdio>
#include <iostream>
#include <string>

#include "engine/model/syntax.h"
#include "tools/command/output.h"

namespace sluice {
namespace {

// Where a person would see a question. Null if neither output is a terminal.
std::FILE* terminal_output() {
  if (stderr_is_terminal()) return stderr;
  return isatty(STDOUT_FILENO) == 1 ? stdout : nullptr;
}

}  // namespace

bool can_ask() { return isatty(STDIN_FILENO) == 1 && terminal_output() != nullptr; }

bool ask_yes_or_no(std::string_view question) {
  flush_output();
  std::FILE* const terminal = terminal_output();
  std::fputs((printable(question) + " [y/N] ").c_str(), terminal);
  std::fflush(terminal);
  std::string line;
  if (!std::getline(std::cin, line)) report("");
  const std::string answer = lower_case(trim(line));
  return answer == "y" || answer == "yes";
}

Option yes_option(bool& is_confirmed) {
  return {"-y,--yes", "", "Do not ask on a terminal", into(is_confirmed)};
}

}  // namespace sluice
