#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <utility>

#include "engine/model/syntax.h"
#include "tools/command/command.h"
#include "tools/command/help.h"
#include "tools/command/output.h"
#include "tools/command/paths.h"

namespace sluice {
namespace {

constexpr int exit_failed = 1;
constexpr int exit_wrong_usage = 2;

// A command, and the words between its name and that of its subcommand.
struct Level {
  const Command* command;
  std::string path;
  std::vector<Option> named;  // All that it takes, whether or not its help lists them.
  std::map<std::string, std::vector<std::string>> values;  // By an option's long name.
  std::vector<std::string> rest;                           // Arguments and unknown options.

  std::vector<std::string>& values_of(const Option& option) {
    return values[std::string(display_name(option))];
  }
};

Level level_of(const Command& command, std::string path, const std::vector<Option>& shared) {
  Level level{&command, std::move(path), listed_options(command, {})};
  level.named.insert(level.named.end(), shared.begin(), shared.end());
  return level;
}

bool looks_like_option(std::string_view word) { return word.size() > 1 && word.starts_with('-'); }

// Knows "--name value", "--name=value", "-n value", "-nvalue", and "-ab" for "-a -b".
Result<> split_words(std::vector<std::string> words, const std::vector<Option>& shared,
                     std::vector<Level>& levels) {
  for (auto word = words.begin(); word != words.end(); ++word) {
    Level& level = levels.back();
    const bool is_long = word->starts_with("--");
    const std::string name = word->substr(0, is_long ? word->find('=') : 2);
    const std::string attached = word->substr(name.size());
    const auto option = std::ranges::find(level.named, name, is_long ? display_name : letter_of);
    const auto sub = std::ranges::find(level.command->subcommands, *word, &Command::name);
    if (sub != level.command->subcommands.end()) {
      levels.push_back(level_of(*sub, level.path + ' ' + sub->name, shared));
    } else if (!looks_like_option(*word) || option == level.named.end()) {
      level.rest.push_back(*word);
    } else if (option->value.empty() && (!is_long || attached.empty())) {
      level.values_of(*option).emplace_back("true");
      if (!attached.empty()) word = words.insert(word + 1, '-' + attached) - 1;
    } else if (!attached.empty()) {
      level.values_of(*option).push_back(attached.substr(is_long ? 1 : 0));
    } else if (++word != words.end()) {
      level.values_of(*option).push_back(*word);
    } else {
      return usage_error(fmt::format("{} needs a value", display_name(*option)));
    }
  }
  return {};
}

Result<> read_values(const Option& option, const std::vector<std::string>& values) {
  if (values.size() > 1 && !repeats(option) && !option.value.empty()) {
    return usage_error(fmt::format("{} is given more than once", display_name(option)));
  }
  for (const std::string& value : values) {
    if (const Result<> read = read_value(option, value); !read) {
      return usage_error(fmt::format("{}: {}", display_name(option), read.error().message));
    }
  }
  return {};
}

Result<> refuse_unknown_options(const Level& level) {
  const auto unknown = std::ranges::find_if(level.rest, looks_like_option);
  if (unknown == level.rest.end()) return {};
  std::vector<std::string_view> known(level.named.size());
  std::ranges::transform(level.named, known.begin(), display_name);
  const std::string name = unknown->substr(0, unknown->find('='));
  return usage_error("unknown option " + quote(name) +
                     (name.starts_with("--") ? suggestion(name, known) : ""));
}

tl::unexpected<Error> surplus_argument(const Command& command, const std::string& argument) {
  if (command.subcommands.empty()) {
    return usage_error("unexpected argument " + quote(argument) +
                       (command.trailing.empty() ? "" : "; put -- before the command"));
  }
  std::vector<std::string_view> known(command.subcommands.size());
  std::ranges::transform(command.subcommands, known.begin(), &Command::name);
  return usage_error("unknown command " + quote(argument) + suggestion(argument, known));
}

Result<> read_level(Level& level, bool innermost, Invocation& invocation) {
  const Command& command = *level.command;
  std::vector<std::string>& rest = level.rest;
  // The options after a misspelt command are unknown only for that reason.
  if (!command.run && !rest.empty() && !rest.front().starts_with('-')) {
    return surplus_argument(command, rest.front());
  }
  SLUICE_TRY(refuse_unknown_options(level));
  // What follows `--` is positional whatever it looks like, unless the command takes it itself.
  if (innermost && command.trailing.empty()) {
    std::ranges::copy(std::exchange(invocation.trailing, {}), std::back_inserter(rest));
  }
  const Option* missing = nullptr;
  for (const Option& option : command.options) {
    std::vector<std::string> values = level.values_of(option);
    if (option.names.empty()) {
      const auto end = repeats(option) || rest.empty() ? rest.end() : rest.begin() + 1;
      values.assign(rest.begin(), end);
      rest.erase(rest.begin(), end);
    } else if (!values.empty()) {
      invocation.given.emplace_back(display_name(option));
    }
    if (!innermost && !values.empty()) {
      return usage_error(fmt::format("{} must follow the whole command", display_name(option)));
    }
    if (innermost && missing == nullptr && values.empty() && is_required(option)) missing = &option;
    SLUICE_TRY(read_values(option, values));
  }
  if (!rest.empty()) return surplus_argument(command, rest.front());
  if (missing != nullptr) return usage_error(fmt::format("{} is required", display_name(*missing)));
  return {};
}

Result<> run_levels(std::vector<Level>& levels, const std::vector<Option>& shared,
                    Invocation& invocation) {
  const Level& innermost = levels.back();
  const Command& command = *innermost.command;
  if (std::ranges::any_of(levels, [](const Level& one) { return one.values.contains("--help"); })) {
    print(help_text(command, innermost.path, shared));
    return {};
  }
  for (Level& level : levels) {
    for (const Option& option : shared) SLUICE_TRY(read_values(option, level.values_of(option)));
    SLUICE_TRY(read_level(level, &level == &innermost, invocation));
  }
  if (!command.trailing.empty() && !command.trailing_is_optional && invocation.trailing.empty()) {
    return usage_error(fmt::format("-- {} is required", command.trailing));
  }
  if (invocation.cluster.is_given() && !command.reads_cluster) {
    return usage_error(
        "only get, describe, explain and history go through a cluster's API server; "
        "run others with `kubectl exec -n sluice-system sluice-0 -- sluice ...`");
  }
  if (command.run) return command.run(invocation);
  std::fputs(help_text(command, innermost.path, shared).c_str(), stderr);
  invocation.exit_code = exit_wrong_usage;
  return {};
}

// Otherwise a socket or a file of the store could take the number of a stream that the caller has
// closed, and be printed to. Each is opened the wrong way round, so that using it still fails.
void occupy_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) >= 0) continue;
    open("/dev/null", (stream == STDIN_FILENO ? O_WRONLY : O_RDONLY) | O_CLOEXEC);
  }
}

}  // namespace

int run_program(const Command& program, std::string_view version,
                std::vector<std::string> arguments) {
  occupy_closed_streams();
  if (arguments.size() == 1 && arguments.front() == "--version") {
    print_line(fmt::format("{} {}", program.name, version));
    flush_output();
    return 0;
  }
  if (!arguments.empty() && arguments.front() == "help") arguments.front() = "--help";
  Invocation invocation;
  if (const auto mark = std::ranges::find(arguments, "--"); mark != arguments.end()) {
    invocation.trailing.assign(mark + 1, arguments.end());
    arguments.erase(mark, arguments.end());
  }
  std::vector<Option> shared = connection_options(invocation);
  if (!program.reads_cluster) std::erase_if(shared, chooses_cluster);
  std::vector<Level> levels{level_of(program, program.name, shared)};
  Result<> result = split_words(std::move(arguments), shared, levels);
  if (result) result = run_levels(levels, shared, invocation);
  flush_output();
  if (result) return invocation.exit_code;
  if (is_usage_error(result.error())) {
    report(fmt::format("{}: {}; see `{} --help`", program.name, result.error().message,
                       levels.back().path));
    return exit_wrong_usage;
  }
  report(fmt::format("{}: {}", program.name, to_string(result.error())));
  return exit_failed;
}

}  // namespace sluice
