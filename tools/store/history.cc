#include "tools/cli/history/history.h"

#include "tools/store/commands.h"
#include "tools/store/support.h"

namespace sluice::store {
namespace {

struct HistoryFlags : cli::HistoryOptions {
  std::string data;
};

Result<api::HistoryPage> read_history_page(storage::Snapshot& snapshot,
                                           const api::History& request) {
  auto found = snapshot.history(request.key, request.before, request.limit);
  SLUICE_TRY(found);
  api::HistoryPage page{.more = found->more};
  for (storage::PastChange& past : found->changes) {
    page.entries.push_back({std::move(past.change), past.time, std::move(past.principal)});
  }
  return page;
}

Result<> show_history(const HistoryFlags& flags) {
  const auto key = flags.target.one_key();
  SLUICE_TRY(key);
  auto store = open_to_read(flags.data);
  SLUICE_TRY(store);
  return cli::print_history(
      [&](const api::History& request) { return read_history_page(store->snapshot, request); },
      *key, flags);
}

}  // namespace

Command history_command() {
  auto flags = std::make_shared<HistoryFlags>();
  std::vector<Option> options = cli::history_options(*flags);
  options.insert(options.begin() + 1, data_option(flags->data));
  return {.name = "history",
          .summary = "Show who changed an object, when, and from what to what",
          .example = "sluice store history train --data /var/lib/sluice",
          .options = std::move(options),
          .run = [flags](Invocation&) { return show_history(*flags); }};
}

}  // namespace sluice::store
