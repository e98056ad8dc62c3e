#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/model/error.h"
#include "engine/model/time.h"
#include "net/client/credentials.h"

// Commands as data. Their options write into a struct that the run function keeps alive:
//
//   auto options = std::make_shared<CompactOptions>();
//   return Command{.name = "compact",
//                  .summary = "Trim history and return the space",
//                  .example = "sluice store compact --data /var/lib/sluice",
//                  .options = {{"--data", "DIR", "The store", into(options->data), Use::Required}},
//                  .run = [options](Invocation&) { return compact(*options); }};
namespace sluice {

// Takes one value from the command line. Its error completes "--name: " and is a usage error.
using Reader = std::function<Result<>(std::string_view value)>;

enum class Use : std::uint8_t { Optional, Required, Repeated, RepeatedAtLeastOnce };

struct Option {
  // "--data" or "-f,--filename". Empty for a positional argument; only the last may repeat.
  std::string names;
  std::string value;  // "DIR". Empty for a flag.
  std::string help;   // Names the default, if there is one.
  Reader read;
  Use use = Use::Optional;
};

// The cluster whose API server a command reads through, as kubectl finds it.
struct ClusterChoice {
  bool use_kubectl = false;  // Each of the other two implies it.
  std::string kubeconfig;
  std::string context;

  bool is_given() const { return use_kubectl || !kubeconfig.empty() || !context.empty(); }
};

struct Invocation {
  std::string server;  // --server, or empty. choose_servers() takes it.
  client::Credentials credentials;
  ClusterChoice cluster;
  std::vector<std::string> trailing;  // What follows `--`.
  std::vector<std::string> given;     // The options on the command line, as "--data".
  int exit_code = 0;                  // For when the run function returns no error.
};

struct Command {
  std::string name;
  std::string summary;  // One line, without a full stop.
  std::string details;  // More for its own help, if needed; wrapped for the terminal.
  std::string example;  // One command on each line.
  std::vector<Option> options;
  std::string trailing;  // "COMMAND ...", if the command needs arguments after `--`.
  bool trailing_is_optional = false;
  bool uses_server = false;    // Its help lists --server and the credentials.
  bool reads_cluster = false;  // It also takes --kubeconfig, in place of those.
  std::vector<Command> subcommands;
  // An error is printed as one line, and the program exits 1; or 2 for a usage_error(). A command
  // without a run function needs a subcommand.
  std::function<Result<>(Invocation&)> run;
};

// For arguments that make no sense together.
tl::unexpected<Error> usage_error(std::string message);
bool is_usage_error(const Error& error);

Reader into(bool& flag);  // Also from yes, no, on, off, 1 and 0.
Reader into(std::string& text);
Reader into(Text& text);
Reader into(std::vector<std::string>& texts);
Reader into(Duration& duration);
Reader into(Revision& revision);
Reader into(std::int32_t& number, std::int32_t least = std::numeric_limits<std::int32_t>::min(),
            std::int32_t most = std::numeric_limits<std::int32_t>::max());
Reader into(std::int64_t& number, std::int64_t least = std::numeric_limits<std::int64_t>::min(),
            std::int64_t most = std::numeric_limits<std::int64_t>::max());
Reader into(std::size_t& number, std::size_t least = 0,
            std::size_t most = std::numeric_limits<std::int64_t>::max());
Reader into_bytes(std::size_t& bytes);  // "512Mi", "2GiB"

template <class T, class... Bounds>
Reader into(std::optional<T>& target, Bounds... bounds) {
  return [&target, bounds...](std::string_view value) {
    return into(target.emplace(), bounds...)(value);
  };
}

// The place of `word` among `choices`, whatever its case, or an error that lists them.
Result<std::size_t> choose(std::string_view word, const std::vector<std::string_view>& choices);

// `names` are in the order of the enumeration.
template <class Enum>
Reader into_choice(Enum& target, std::vector<std::string_view> names) {
  return [&target, choices = std::move(names)](std::string_view word) {
    return choose(word, choices).map([&](std::size_t at) { target = static_cast<Enum>(at); });
  };
}

// ` (did you mean "get"?)` if a candidate is close to `word`, else empty.
std::string suggestion(std::string_view word, const std::vector<std::string_view>& candidates);

// Parses the arguments, runs the command that they name and returns the exit code.
int run_program(const Command& program, std::string_view version,
                std::vector<std::string> arguments);

}  // namespace sluice
