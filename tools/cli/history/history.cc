#include "tools/cli/history/history.h"

#include <algorithm>
#include <memory>

#include "tools/cli/cluster/job_names.h"
#include "tools/cli/commands.h"
#include "tools/cli/history/differences.h"
#include "tools/cli/printer.h"

namespace sluice::cli {
namespace {

// Null if it cannot be read. The change is then still shown, only not what it has changed.
ObjectPtr version_before(Source& source, const Change& change, bool has_older_changes) {
  if (!has_older_changes) {
    const Revision before{number(change.revision()) - 1};
    return source.call(api::Get{change.key(), before}).value_or(nullptr);
  }
  const Result<api::HistoryPage> older =
      source.call(api::History{change.key(), change.revision(), 1});
  return older && !older->entries.empty() ? older->entries.back().change.object : nullptr;
}

// A reply has no previous versions, but each entry is that of the next.
void link_versions(Source& source, api::HistoryPage& page) {
  ObjectPtr previous;
  for (api::HistoryEntry& entry : page.entries) {
    Change& change = entry.change;
    if (change.type != ChangeType::Created) {
      change.previous = previous ? previous : version_before(source, change, page.more);
    }
    previous = change.object;
  }
}

// The engine's other notes on a queue, such as a new sample of its use, are figures too.
bool changes_only_figures(const Change& change) {
  return change.cause == Cause::Counters ||
         (change.cause == Cause::Bookkeeping && change.previous && differences_of(change).empty());
}

Result<> show_history(const HistoryOptions& options, const Invocation& invocation) {
  const Result<Targets> named = with_units_of_jobs(options.target, invocation);
  SLUICE_TRY(named);
  const Result<Key> key = named->one_key();
  SLUICE_TRY(key);
  Result<Source> source = Source::open(invocation);
  SLUICE_TRY(source);
  return print_history(history_reader(*source), *key, options);
}

}  // namespace

HistoryReader history_reader(Source& source) {
  return [&source](const api::History& request) {
    Result<api::HistoryPage> page = source.call(request);
    if (page) link_versions(source, *page);
    return page;
  };
}

Result<api::HistoryPage> newest_history(const HistoryReader& read, const Key& key,
                                        std::size_t limit, bool with_counters) {
  const bool may_skip = !with_counters && key.kind != Kind::Unit;
  api::HistoryPage all{.more = true};
  api::History request{key};
  while (all.more && all.entries.size() < limit) {
    if (!may_skip) {
      request.limit = static_cast<std::uint32_t>(
          std::min(limit - all.entries.size(), limits::page_objects_max));
    }
    const Result<api::HistoryPage> page = read(request);
    SLUICE_TRY(page);
    all.more = page->more && !page->entries.empty();
    if (all.more) request.before = page->entries.front().change.revision();
    for (auto entry = page->entries.rbegin(); entry != page->entries.rend(); ++entry) {
      if (may_skip && changes_only_figures(entry->change)) continue;
      if (all.entries.size() == limit) {
        all.more = true;
        break;
      }
      all.entries.push_back(*entry);
    }
  }
  std::ranges::reverse(all.entries);
  return all;
}

std::vector<Option> history_options(HistoryOptions& options) {
  return {target_option(options.target),
          {"--limit", "N", "Show the newest so many (default: 1000)", into(options.limit, 1)},
          {"--counters", "", "In a table, also show the changes of a queue's or cohort's figures",
           into(options.with_counters)},
          namespace_option(options.target.ns),
          change_output_option(options.format)};
}

Result<> print_history(const HistoryReader& read, const Key& key, const HistoryOptions& options) {
  // A program may rely on getting every change.
  const bool with_counters = options.with_counters || !is_table(options.format);
  const Result<api::HistoryPage> history = newest_history(read, key, options.limit, with_counters);
  SLUICE_TRY(history);
  if (history->entries.empty()) {
    const bool has_only_counters =
        !read({.key = key, .limit = 1}).value_or(*history).entries.empty();
    return fail(Code::NotFound,
                "no change of " + to_string(key) + " is kept" +
                    (has_only_counters ? ", except those that --counters shows" : ""));
  }
  if (history->more) report("older changes are kept too; --limit shows more");
  ChangePrinter printer({.format = options.format, .with_object = false});
  for (const api::HistoryEntry& entry : history->entries) {
    printer.add(entry.change, entry.time, entry.principal);
  }
  printer.flush();
  return {};
}

Command history_command() {
  auto o = std::make_shared<HistoryOptions>();
  return {.name = "history",
          .summary = "Show who changed an object, when, and from what to what",
          .details =
              "It covers every object that has had the name, also deleted ones, as far back as the "
              "store keeps history.",
          .example = "sluice history train\nsluice history clusterqueue gpus -o json",
          .options = history_options(*o),
          .uses_server = true,
          .run = [o](Invocation& invocation) { return show_history(*o, invocation); }};
}

}  // namespace sluice::cli
