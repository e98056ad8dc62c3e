#include "tools/cli/names.h"
#include "tools/cli/printer.h"
#include "tools/store/commands.h"
#include "tools/store/support.h"

namespace sluice::store {
namespace {

struct HistoryFlags {
  std::string data;
  cli::Targets target;
  std::size_t limit = limits::page_objects_max;
  Format format = Format::Table;
};

Result<> show_history(const HistoryFlags& flags) {
  const auto key = flags.target.one_key();
  SLUICE_TRY(key);
  auto store = open_to_read(flags.data);
  SLUICE_TRY(store);
  storage::ObjectHistory all{.more = true};
  std::optional<Revision> before;
  while (all.more && all.changes.size() < flags.limit) {
    const auto page = store->snapshot.history(*key, before, flags.limit - all.changes.size());
    SLUICE_TRY(page);
    all.changes.insert(all.changes.begin(), page->changes.begin(), page->changes.end());
    all.more = page->more;
    if (all.more) before = all.changes.front().change.revision();
  }
  if (all.changes.empty()) {
    return fail(Code::NotFound, "no change of " + to_string(*key) + " is kept");
  }
  if (all.more) report("older changes are kept too; --limit shows more");
  cli::ChangePrinter printer({.format = flags.format, .with_object = false});
  for (const storage::PastChange& past : all.changes) {
    printer.add(past.change, past.time, past.principal);
  }
  printer.flush();
  return {};
}

}  // namespace

Command history_command() {
  auto flags = std::make_shared<HistoryFlags>();
  return {.name = "history",
          .summary = "Show an object's changes with their times and reasons",
          .example = "sluice store history train --data /var/lib/sluice",
          .options = {cli::target_option(flags->target),
                      data_option(flags->data),
                      {"--limit", "N", "Show the newest so many (default: 1000)",
                       into(flags->limit, 1)},
                      cli::namespace_option(flags->target.ns),
                      cli::change_output_option(flags->format)},
          .run = [flags](Invocation&) { return show_history(*flags); }};
}

}  // namespace sluice::store
