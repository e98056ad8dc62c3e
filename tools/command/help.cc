#include "tools/command/help.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "engine/model/syntax.h"

namespace sluice {
namespace {

struct HelpEntry {
  std::string term;
  std::string meaning;
};

// The first line is taken to start at column `indent` already.
std::string wrapped(std::string_view text, std::size_t indent) {
  constexpr std::size_t columns = 100;
  std::string lines;
  std::size_t column = indent;
  while (!text.empty()) {
    const std::string_view word = take_until(text, ' ');
    if (column > indent) {
      const bool fits = column + 1 + word.size() <= columns;
      lines += fits ? " " : '\n' + std::string(indent, ' ');
      column = fits ? column + 1 : indent;
    }
    lines += word;
    column += word.size();
  }
  return lines + '\n';
}

std::string help_section(std::string_view title, const std::vector<HelpEntry>& entries) {
  if (entries.empty()) return "";
  std::size_t width = 0;
  for (const HelpEntry& entry : entries) width = std::max(width, entry.term.size());
  std::string text = fmt::format("\n{}:\n", title);
  for (const HelpEntry& entry : entries) {
    text += fmt::format("  {:{}}  {}", entry.term, width, wrapped(entry.meaning, width + 4));
  }
  return text;
}

HelpEntry option_entry(const Option& option) {
  const std::string letter(letter_of(option));
  return {fmt::format("{:4}{}{}{}", letter.empty() ? "" : letter + ',', display_name(option),
                      option.value.empty() ? "" : " ", option.value),
          option.help + (repeats(option) ? " (repeatable)" : "")};
}

}  // namespace

std::vector<Option> connection_options(Invocation& invocation) {
  client::Credentials& files = invocation.credentials;
  return {
      {"--server", "ADDRESS",
       "unix:PATH or HOST:PORT[,HOST:PORT...] (default: $SLUICE_SERVER, else your own socket)",
       into(invocation.server)},
      {"--ca-file", "FILE", "Who vouches for the server (default: $SLUICE_CA_FILE)",
       into(files.ca_file)},
      {"--token-file", "FILE", "Your token (default: $SLUICE_TOKEN_FILE)", into(files.token_file)},
      {"--cert-file", "FILE", "Your certificate (default: $SLUICE_CERT_FILE)",
       into(files.cert_file)},
      {"--key-file", "FILE", "Its key (default: $SLUICE_KEY_FILE)", into(files.key_file)},
      {"--kubeconfig", "FILE", "Read through this cluster's API server, with kubectl",
       into(invocation.cluster.kubeconfig)},
      {"--context", "NAME", "Likewise, through this context of the kubeconfig",
       into(invocation.cluster.context)},
      {"--kubectl", "", "Likewise, through kubectl's current context, as `kubectl sluice` does",
       into(invocation.cluster.use_kubectl)}};
}

bool chooses_cluster(const Option& option) {
  return option.names == "--kubeconfig" || option.names == "--context" ||
         option.names == "--kubectl";
}

std::vector<Option> listed_options(const Command& command, const std::vector<Option>& shared) {
  std::vector<Option> options = command.options;
  std::erase_if(options, [](const Option& option) { return option.names.empty(); });
  for (const Option& option : shared) {
    if (chooses_cluster(option) ? command.reads_cluster : command.uses_server) {
      options.push_back(option);
    }
  }
  options.push_back({"-h,--help", "", "Print this help"});
  return options;
}

std::string synopsis(const Command& command) {
  std::string text;
  for (const Option& option : command.options) {
    const std::string values = option.value + (repeats(option) ? "..." : "");
    if (option.names.empty()) {
      text += is_required(option) ? " " + values : " [" + values + "]";
    } else if (is_required(option)) {
      text += fmt::format(" {} {}", display_name(option), option.value);
    }
  }
  if (command.trailing_is_optional) return text + " [OPTIONS] [-- " + command.trailing + "]";
  return text + " [OPTIONS]" + (command.trailing.empty() ? "" : " -- " + command.trailing);
}

std::string help_text(const Command& command, std::string_view path,
                      const std::vector<Option>& shared) {
  std::vector<HelpEntry> subcommands;
  std::vector<HelpEntry> arguments;
  std::vector<HelpEntry> options;
  subcommands.reserve(command.subcommands.size());
  for (const Command& sub : command.subcommands) subcommands.push_back({sub.name, sub.summary});
  for (const Option& option : command.options) {
    if (option.names.empty()) arguments.push_back({option.value, option.help});
  }
  std::ranges::transform(listed_options(command, shared), std::back_inserter(options),
                         option_entry);

  std::string text = wrapped(command.summary, 0);
  if (!command.details.empty()) text += '\n' + wrapped(command.details, 0);
  text += "\nUsage:\n";
  if (command.run) text += fmt::format("  {}{}\n", path, synopsis(command));
  if (!subcommands.empty()) text += fmt::format("  {} COMMAND ...\n", path);
  text += help_section("Commands", subcommands) + help_section("Arguments", arguments) +
          help_section("Options", options) + "\nExample:\n";
  for (std::string_view rest = command.example; !rest.empty();) {
    text += fmt::format("  {}\n", take_until(rest, '\n'));
  }
  return text;
}

std::string_view display_name(const Option& option) {
  if (option.names.empty()) return option.value;
  return std::string_view(option.names).substr(option.names.find(',') + 1);
}

std::string_view letter_of(const Option& option) {
  const std::size_t comma = option.names.find(',');
  return std::string_view(option.names).substr(0, comma == std::string::npos ? 0 : comma);
}

bool is_required(const Option& option) {
  return option.use == Use::Required || option.use == Use::RepeatedAtLeastOnce;
}

bool repeats(const Option& option) {
  return option.use == Use::Repeated || option.use == Use::RepeatedAtLeastOnce;
}

}  // namespace sluice
