#include "storage/offline/repair.h"

#include <fmt/core.h>

#include "tools/cli/names.h"
#include "tools/command/paths.h"
#include "tools/store/commands.h"
#include "tools/store/support.h"

namespace sluice::store {
namespace {

using codec::Json;

Json repair_json(const std::string& directory, const storage::RepairReport& done) {
  Json lost = Json::array();
  for (const storage::LostChange& change : done.lost) {
    lost.edit_items().push_back(Json::object({{"revision", json_revision(change.revision)},
                                              {"cause", Json::string(to_string(change.cause))},
                                              {"kind", Json::string(info(change.key.kind).name)},
                                              {"namespace", Json::string(change.key.ns)},
                                              {"name", Json::string(change.key.name)}}));
  }
  return to_json(directory, done.store)
      .set("damage", json_lines(done.damage))
      .set("revision", json_revision(done.revision))
      .set("lastKnownRevision", json_revision(done.last_known))
      .set("endUnknown", Json::boolean(done.end_unknown))
      .set("lost", lost);
}

void print_losses(const storage::RepairReport& done) {
  print_line(fmt::format("lost revisions {} to {}{}:", number(next(done.revision)),
                         number(done.last_known),
                         done.end_unknown ? ", and perhaps later ones" : ""));
  Table table({"REVISION", "CAUSE", "OBJECT"}, 2);
  Revision listed = done.revision;
  const auto add_unreadable_before = [&](Revision end) {
    if (next(listed) == end) return;
    table.add({fmt::format("{} to {}", number(next(listed)), number(end) - 1), "unreadable", ""});
  };
  for (const storage::LostChange& change : done.lost) {
    add_unreadable_before(change.revision);
    table.add({std::to_string(number(change.revision)), std::string(to_string(change.cause)),
               to_string(change.key)});
    listed = change.revision;
  }
  add_unreadable_before(next(done.last_known));
  table.print_rows();
}

Result<> repair_store(const CopyFlags& flags) {
  const auto done =
      storage::repair(flags.data, flags.to, cli::wall_time(), ProgressLine().callback());
  SLUICE_TRY(done);
  const bool lossy = done->last_known > done->revision;
  if (lossy || done->end_unknown) warn_of_running_jobs(done->revision);
  if (flags.format == Format::Json) {
    print_json(repair_json(flags.to, *done));
    return {};
  }
  for (const std::string& line : done->damage) print_line("damage: " + line);
  const std::string_view certainty =
      done->end_unknown ? "; the files show no later change, but cannot rule one out"
                        : "; no change is lost";
  print_line(fmt::format("salvaged the state at revision {}{}", number(done->revision),
                         lossy ? "" : certainty));
  if (lossy) print_losses(*done);
  print_incarnation(flags.to, done->store);
  return {};
}

}  // namespace

Command repair_command() {
  auto flags = std::make_shared<CopyFlags>();
  return {.name = "repair",
          .summary = "Salvage a damaged store into a new one, and say what is lost",
          .details = "The damaged store is only read. The new one has a new id and no history.",
          .example = "sluice store repair --data /var/lib/sluice --to /var/lib/sluice-new",
          .options = {data_option(flags->data),
                      {"--to", "NEW", "The new store; missing or empty", into_absolute(flags->to),
                       Use::Required},
                      report_option(flags->format)},
          .run = [flags](Invocation&) { return repair_store(*flags); }};
}

}  // namespace sluice::store
