#include "tools/cli/names.h"
#include "tools/cli/printer.h"
#include "tools/store/commands.h"
#include "tools/store/support.h"

namespace sluice::store {
namespace {

struct DumpFlags {
  std::string data;
  Filter filter;
  storage::PointInTime at;
  bool journal = false;
  storage::PointInTime since;
  storage::PointInTime until;
  Format format = Format::Table;
};

bool is_given(const storage::PointInTime& point) { return point.index() != 0; }

Result<> dump_objects(storage::Snapshot& snapshot, const DumpFlags& flags) {
  const auto at = storage::revision_of(snapshot, flags.at);
  SLUICE_TRY(at);
  const auto* time = std::get_if<Timestamp>(&flags.at);
  cli::ObjectPrinter printer({.format = flags.format,
                              .with_namespace = flags.filter.ns.empty(),
                              .with_kind = !flags.filter.kind,
                              .now = time != nullptr ? *time : cli::wall_time(),
                              .revision = *at});
  ProgressLine line;
  const storage::Progress progress = line.callback_beside_output();
  storage::ProgressCounter counter(progress, "objects printed");
  SLUICE_TRY(snapshot.scan(flags.filter, *at, [&](const ObjectPtr& object) {
    printer.add(*object);
    return counter.add();
  }));
  printer.finish();
  if (printer.count() == 0) report("no object matches at revision " + std::to_string(number(*at)));
  return {};
}

// The revision after which the changes start. A range may reach past what is kept.
Result<Revision> range_start(storage::Snapshot& snapshot, const storage::PointInTime& since) {
  const auto* first = std::get_if<Revision>(&since);
  if (first != nullptr && *first > snapshot.head()) return snapshot.head();
  Result<Revision> start = storage::revision_before(snapshot, since);
  if (!start && start.error().code == Code::Expired) {
    report("changes up to revision " + std::to_string(number(snapshot.floor())) + " are not kept");
    return snapshot.floor();
  }
  return start;
}

Result<> dump_journal(storage::Snapshot& snapshot, const DumpFlags& flags) {
  const auto start = range_start(snapshot, flags.since);
  SLUICE_TRY(start);
  const auto* last = std::get_if<Revision>(&flags.until);
  const auto end = last != nullptr ? std::min(*last, snapshot.head())
                                   : storage::revision_of(snapshot, flags.until);
  SLUICE_TRY(end);

  cli::ChangePrinter printer({.format = flags.format});
  ProgressLine line;
  const storage::Progress progress = line.callback_beside_output();
  bool any = false;
  for (Revision reached = *start; reached < *end;) {
    const auto page = snapshot.changes(flags.filter, reached, *end);
    SLUICE_TRY(page);
    for (const storage::PastTransaction& transaction : page->transactions) {
      for (const Change& change : transaction.changes) {
        printer.add(change, transaction.time, storage::principal_of(change, transaction.origin));
      }
    }
    any = any || !page->transactions.empty();
    reached = page->reached;
    if (progress) progress("changes read", number(reached) - number(*start));
  }
  printer.flush();
  if (!any)
    report("no change matches; the newest revision is " + std::to_string(number(snapshot.head())));
  return {};
}

Result<> dump(const DumpFlags& flags) {
  const bool journal = flags.journal || is_given(flags.since) || is_given(flags.until);
  if (journal && is_given(flags.at)) {
    return usage_error("--at is for objects; the journal takes --since and --until");
  }
  auto store = open_to_read(flags.data);
  SLUICE_TRY(store);
  return journal ? dump_journal(store->snapshot, flags) : dump_objects(store->snapshot, flags);
}

}  // namespace

Command dump_command() {
  auto flags = std::make_shared<DumpFlags>();
  Filter& filter = flags->filter;
  const Reader kind = [&filter](std::string_view word) {
    return cli::parse_kind(word).map([&](Kind parsed) { filter.kind = parsed; });
  };
  const Reader name = [&filter](std::string_view word) {
    filter.fields.push_back({Field::Name, word});
    return Result<>();
  };
  const Reader labels = [&filter](std::string_view text) {
    return parse_label_selector(text).map([&](const LabelSelector& read) { filter.labels = read; });
  };
  return {
      .name = "dump",
      .summary = "Print a store's objects, or the changes in its journal",
      .details = "WHEN is a revision, an RFC 3339 time, or a duration that says how long ago.",
      .example =
          "sluice store dump --data /var/lib/sluice --kind unit --queue gpus\n"
          "sluice store dump --data /var/lib/sluice --at 1200 -o yaml\n"
          "sluice store dump --data /var/lib/sluice --journal --since 10m -o jsonl",
      .options = {data_option(flags->data),
                  {"--kind", "KIND", "Only objects of this kind", kind},
                  {"--name", "NAME", "Only objects of this name", name},
                  {"-n,--namespace", "NAME", "Only this namespace (default: all)", into(filter.ns)},
                  {"--queue", "NAME", "Only the units of this local queue", into(filter.queue)},
                  {"-l,--selector", "LABELS", "Only objects with these labels", labels},
                  at_option(flags->at),
                  {"--journal", "", "Print changes instead of objects", into(flags->journal)},
                  {"--since", "WHEN", "Print the changes from this one on",
                   cli::into_as_of(flags->since)},
                  {"--until", "WHEN", "Print the changes up to this one",
                   cli::into_as_of(flags->until)},
                  cli::change_output_option(flags->format)},
      .run = [flags](Invocation&) { return dump(*flags); }};
}

}  // namespace sluice::store
