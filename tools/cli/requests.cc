#include "tools/cli/requests.h"

#include <fmt/core.h>
#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "engine/model/limits.h"
#include "tools/cli/printer.h"

namespace sluice::cli {
namespace {

std::string_view outcome_word(const api::OperationReceipt& result, std::string_view verb) {
  static constexpr std::array words{"unchanged", "created", "updated", "deleted"};
  if (result.effect == Effect::Updated && !verb.empty()) return verb;
  return words.at(static_cast<std::size_t>(result.effect));
}

}  // namespace

Result<client::Client> connect(const Invocation& invocation) {
  return client::Client::connect(
      {.server = invocation.server, .credentials = invocation.credentials});
}

Result<api::HistoryPage> newest_history(Source& source, const Key& key, std::size_t limit) {
  api::HistoryPage all{.more = true};
  api::History request{key};
  while (all.more && all.entries.size() < limit) {
    request.limit =
        static_cast<std::uint32_t>(std::min(limit - all.entries.size(), limits::page_objects_max));
    const Result<api::HistoryPage> page = source.call(request);
    SLUICE_TRY(page);
    all.entries.insert(all.entries.begin(), page->entries.begin(), page->entries.end());
    all.more = page->more && !page->entries.empty();
    if (all.more) request.before = all.entries.front().change.revision();
  }
  return all;
}

api::Transact WriteStyle::request(std::vector<Operation> operations) const {
  return {{std::move(operations), dry_run}, format != Format::Table};
}

void WriteStyle::print_results(std::span<const api::OperationReceipt> results,
                               std::string_view verb) const {
  if (format != Format::Table) {
    std::vector<ObjectPtr> objects;
    for (const api::OperationReceipt& result : results) {
      if (result.object) {
        objects.push_back(result.object);
      } else {
        report(fmt::format("{} {}, but the answer has no room to show it", to_string(result.key),
                           outcome_word(result, verb)));
      }
    }
    print_objects(objects, {.format = format});
    return;
  }
  for (const api::OperationReceipt& result : results) {
    print_line(fmt::format("{} {}{}", to_string(result.key), outcome_word(result, verb),
                           dry_run ? " (dry run)" : ""));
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
