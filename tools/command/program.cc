// The only file that sees CLI11, which is slow to compile.
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>

#include "engine/model/syntax.h"
#include "tools/command/command.h"
#include "tools/command/help.h"
#include "tools/command/output.h"
#include "tools/command/paths.h"

namespace sluice {
namespace {

constexpr int exit_failed = 1;
constexpr int exit_wrong_usage = 2;

// A command, as CLI11 knows it.
struct Level {
  const Command* command;
  CLI::App* app;
  std::string path;
};

void declare_option(CLI::App& app, const Option& option) {
  // Positional arguments are left among the extras: CLI11 would split one that looks like [a,b].
  if (option.names.empty()) return;
  CLI::Option* declared =
      option.value.empty() ? app.add_flag(option.names) : app.add_option(option.names);
  declared->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
}

void declare_command(CLI::App& app, const Command& command, const std::vector<Option>& shared) {
  app.allow_extras()->require_subcommand(0, 1)->set_help_flag();
  app.add_flag("-h,--help");
  for (const Option& option : shared) declare_option(app, option);
  for (const Option& option : command.options) declare_option(app, option);
  for (const Command& sub : command.subcommands) {
    declare_command(*app.add_subcommand(sub.name), sub, shared);
  }
}

// From the program down to the command that was named.
std::vector<Level> named_levels(const Command& program, CLI::App& app) {
  std::vector<Level> levels{{&program, &app, program.name}};
  while (!levels.back().app->get_subcommands().empty()) {
    const Level& outer = levels.back();
    CLI::App* inner = outer.app->get_subcommands().front();
    const auto sub =
        std::ranges::find(outer.command->subcommands, inner->get_name(), &Command::name);
    levels.push_back({&*sub, inner, outer.path + ' ' + sub->name});
  }
  return levels;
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

const std::vector<std::string>& values_of(const Level& level, const Option& option) {
  return level.app->get_option(std::string(display_name(option)))->results();
}

Result<> refuse_unknown_options(const Command& command, const std::vector<std::string>& extras) {
  const auto unknown = std::ranges::find_if(
      extras, [](const std::string& extra) { return extra.size() > 1 && extra.starts_with('-'); });
  if (unknown == extras.end()) return {};
  Invocation unread;
  const std::vector<Option> shared = connection_options(unread);
  std::vector<std::string_view> known{"--help"};
  for (const Option& option : shared) known.push_back(display_name(option));
  for (const Option& option : command.options) known.push_back(display_name(option));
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

// `plain` are arguments that stood after `--`, and are positional whatever they look like.
Result<> read_level(const Level& level, bool innermost, const std::vector<std::string>& plain) {
  std::vector<std::string> extras = level.app->remaining();
  // The options after a misspelt command are unknown only for that reason.
  if (!level.command->run && !extras.empty() && !extras.front().starts_with('-')) {
    return surplus_argument(*level.command, extras.front());
  }
  SLUICE_TRY(refuse_unknown_options(*level.command, extras));
  extras.insert(extras.end(), plain.begin(), plain.end());
  const Option* missing = nullptr;
  for (const Option& option : level.command->options) {
    std::vector<std::string> values;
    if (option.names.empty()) {
      const auto end = repeats(option) || extras.empty() ? extras.end() : extras.begin() + 1;
      values.assign(extras.begin(), end);
      extras.erase(extras.begin(), end);
    } else {
      values = values_of(level, option);
    }
    if (!innermost && !values.empty()) {
      return usage_error(fmt::format("{} must follow the whole command", display_name(option)));
    }
    if (innermost && missing == nullptr && values.empty() && is_required(option)) missing = &option;
    SLUICE_TRY(read_values(option, values));
  }
  if (!extras.empty()) return surplus_argument(*level.command, extras.front());
  if (missing != nullptr) return usage_error(fmt::format("{} is required", display_name(*missing)));
  return {};
}

Result<> run_levels(const std::vector<Level>& levels, const std::vector<Option>& shared,
                    Invocation& invocation) {
  const Level& named = levels.back();
  const Command& command = *named.command;
  if (std::ranges::any_of(levels, [](const Level& one) { return one.app->count("--help") > 0; })) {
    print(help_text(command, named.path, shared));
    return {};
  }
  for (const Level& level : levels) {
    const bool innermost = &level == &named;
    for (const Option& option : shared) SLUICE_TRY(read_values(option, values_of(level, option)));
    SLUICE_TRY(read_level(level, innermost,
                          innermost && command.trailing.empty()
                              ? std::exchange(invocation.trailing, {})
                              : std::vector<std::string>()));
  }
  if (!command.trailing.empty() && invocation.trailing.empty()) {
    return usage_error(fmt::format("-- {} is required", command.trailing));
  }
  for (const Option& option : command.options) {
    if (option.names.empty() || values_of(named, option).empty()) continue;
    invocation.given.emplace_back(display_name(option));
  }
  if (command.run) return command.run(invocation);
  std::fputs(help_text(command, named.path, shared).c_str(), stderr);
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
  const std::vector<Option> shared = connection_options(invocation);
  CLI::App app;
  declare_command(app, program, shared);

  Result<> result;
  try {
    std::ranges::reverse(arguments);  // CLI11 takes them from the back.
    app.parse(arguments);
  } catch (const CLI::ArgumentMismatch& error) {
    std::string_view text = error.what();
    result = usage_error(fmt::format("{} needs a value", take_until(text, ':')));
  } catch (const CLI::ParseError& error) {
    result = usage_error(error.what());
  }
  const std::vector<Level> levels = named_levels(program, app);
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
