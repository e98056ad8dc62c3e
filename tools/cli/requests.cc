#include "tools/cli/requests.h"

#include <fmt/core.h>
#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "tools/cli/printer.h"
#include "tools/command/help.h"

namespace sluice::cli {
namespace {

std::string_view outcome_word(const api::OperationReceipt& result, std::string_view verb) {
  static constexpr std::array words{"unchanged", "created", "updated", "deleted"};
  if (result.effect == Effect::Updated && !verb.empty()) return verb;
  return words.at(static_cast<std::size_t>(result.effect));
}

// A server that does not answer is left for the command itself to report.
Text default_namespace_of(const Invocation& invocation) {
  const char* variable = secure_getenv("SLUICE_NAMESPACE");
  if (variable != nullptr && *variable != '\0') return variable;
  const Result<api::ServerStatus> status =
      client::Client::probe({.server = invocation.server,
                             .timeout = std::chrono::seconds(5),
                             .credentials = invocation.credentials});
  return status && status->namespaces.size() == 1 ? status->namespaces.front() : Text();
}

}  // namespace

Result<client::Client> connect(const Invocation& invocation) {
  return client::Client::connect(
      {.server = invocation.server, .credentials = invocation.credentials});
}

Result<Filter> filter_for(const Selection& selection, std::string_view kind_word,
                          const Invocation& invocation) {
  Result<Filter> filter = selection.filter(kind_word);
  if (!filter || !selection.mine) return filter;
  if (invocation.cluster.is_given()) {
    return usage_error(
        "--mine does not go through a cluster; use --field-selector metadata.owner=NAME");
  }
  const Result<api::ServerStatus> caller = ask(invocation, api::GetStatus{});
  SLUICE_TRY(caller);
  filter->fields.push_back({Field::Owner, caller->identity});
  return filter;
}

std::vector<Text> namespaces_to_list(const api::ServerStatus& caller) {
  return caller.namespaces.empty() ? std::vector<Text>(1) : caller.namespaces;
}

void add_default_namespace(Command& command) {
  for (Command& sub : command.subcommands) add_default_namespace(sub);
  const auto option =
      std::ranges::find(command.options, std::string_view("--namespace"), display_name);
  if (!command.uses_server || !command.run || option == command.options.end() || repeats(*option)) {
    return;
  }
  command.run = [read = option->read, run = command.run](Invocation& invocation) -> Result<> {
    if (std::ranges::count(invocation.given, "--namespace") == 0 &&
        !invocation.cluster.is_given()) {
      if (const Text ns = default_namespace_of(invocation); !ns.empty()) SLUICE_TRY(read(ns));
    }
    return run(invocation);
  };
}

api::Transact WriteStyle::request(std::vector<Operation> operations) const {
  return {{std::move(operations), dry_run}, format != Format::Table};
}

std::string WriteStyle::sentence(const Key& key, std::string_view verb) const {
  return fmt::format("{} {}{}", to_string(key), verb, dry_run ? " (dry run)" : "");
}

void report_unshown(const Key& key, std::string_view verb) {
  report(fmt::format("{} {}, but the answer has no room to show it", to_string(key), verb));
}

void WriteStyle::print_results(std::span<const api::OperationReceipt> results,
                               std::string_view verb) const {
  if (format != Format::Table) {
    std::vector<ObjectPtr> objects;
    for (const api::OperationReceipt& result : results) {
      if (result.object) {
        objects.push_back(result.object);
      } else {
        report_unshown(result.key, outcome_word(result, verb));
      }
    }
    print_objects(objects, {.format = format});
    return;
  }
  for (const api::OperationReceipt& result : results) {
    print_line(sentence(result.key, outcome_word(result, verb)));
  }
}

std::vector<Option> write_options(WriteStyle& style) {
  return {{"--dry-run", "", "Show what would happen, and store nothing", into(style.dry_run)},
          output_option(style.format, {Format::Table, Format::Json, Format::JsonLines, Format::Yaml,
                                       Format::Name})};
}

std::vector<Option> operator+(std::vector<Option> first, const std::vector<Option>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::string own_name() {
  std::array<char, 128> host{};
  gethostname(host.data(), host.size() - 1);
  const passwd* user = getpwuid(getuid());
  return fmt::format("{}@{}", user == nullptr ? std::to_string(getuid()) : user->pw_name,
                     host.data());
}

}  // namespace sluice::cli
