#include <fmt/core.h>

#include "storage/repair.h"
#include "tools/cli/names.h"
#include "tools/command/paths.h"
#include "tools/store/commands.h"
#include "tools/store/support.h"

namespace sluice::store {
namespace {

using codec::Json;

struct RestoreFlags {
  storage::RestoreOptions options;
  Format format = Format::Table;
};

struct RepairFlags {
  std::string data;
  std::string to;
  Format format = Format::Table;
};

struct CompactFlags {
  std::string data;
  storage::Retention retention;
  Format format = Format::Table;
};

void warn_of_running_jobs(Revision revision) {
  report(fmt::format(
      "warning: jobs admitted after revision {} may still be running, and are not charged here",
      number(revision)));
}

Result<> restore_store(const RestoreFlags& flags) {
  const auto done = storage::restore(flags.options, cli::wall_time(), ProgressLine().callback());
  SLUICE_TRY(done);
  warn_of_running_jobs(done->revision);
  if (flags.format == Format::Json) {
    print_json(to_json(flags.options.directory, done->store)
                   .set("revision", json_revision(done->revision))
                   .set("queuesHeld", json_count(done->queues_held)));
    return {};
  }
  print_line(fmt::format("restored the state at revision {}", number(done->revision)));
  print_incarnation(flags.options.directory, done->store);
  if (flags.options.hold) {
    print_line(fmt::format("{} held; `sluice resume clusterqueue NAME` lets one admit again",
                           counted(done->queues_held, "cluster queue")));
  }
  return {};
}

Json repair_json(const std::string& directory, const storage::RepairReport& done) {
  Json damage = Json::array();
  for (const std::string& line : done.damage) damage.edit_items().push_back(Json::string(line));
  Json lost = Json::array();
  for (const storage::LostChange& change : done.lost) {
    lost.edit_items().push_back(Json::object({{"revision", json_revision(change.revision)},
                                              {"cause", Json::string(to_string(change.cause))},
                                              {"kind", Json::string(info(change.key.kind).name)},
                                              {"namespace", Json::string(change.key.ns)},
                                              {"name", Json::string(change.key.name)}}));
  }
  return to_json(directory, done.store)
      .set("damage", damage)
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

Result<> repair_store(const RepairFlags& flags) {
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
  const std::string_view verdict = done->end_unknown
                                       ? "; the files show no later change, but cannot rule one out"
                                       : "; no change is lost";
  print_line(fmt::format("salvaged the state at revision {}{}", number(done->revision),
                         lossy ? "" : verdict));
  if (lossy) print_losses(*done);
  print_incarnation(flags.to, done->store);
  return {};
}

Result<> compact_store(const CompactFlags& flags) {
  const auto done =
      storage::compact(flags.data, flags.retention, cli::wall_time(), ProgressLine().callback());
  SLUICE_TRY(done);
  if (flags.format == Format::Json) {
    print_json(Json::object({{"floor", json_revision(done->floor)},
                             {"head", json_revision(done->head)},
                             {"bytesBefore", json_count(done->bytes_before)},
                             {"bytesAfter", json_count(done->bytes_after)}}));
    return {};
  }
  print_line(fmt::format("compacted from {} to {}; revisions {} to {} are kept",
                         format_size(done->bytes_before), format_size(done->bytes_after),
                         number(done->floor), number(done->head)));
  return {};
}

}  // namespace

Command restore_command() {
  auto flags = std::make_shared<RestoreFlags>();
  storage::RestoreOptions& options = flags->options;
  return {
      .name = "restore",
      .summary = "Make a new store from a backup, as of any revision that it keeps",
      .details =
          "It rewinds to the end of a whole transaction. The new store has a new id and no "
          "history, so clients list again.",
      .example =
          "sluice store restore --from /backups/sluice --data /var/lib/sluice-new\n"
          "sluice store restore --from /var/lib/sluice --data /var/lib/sluice-new --at 10m --hold",
      .options = {{"--from", "BACKUP", "A backup, or a store", into_absolute(options.from),
                   Use::Required},
                  new_data_option(options.directory),
                  at_option(options.at),
                  {"--hold", "", "Start with every cluster queue held", into(options.hold)},
                  report_option(flags->format)},
      .run = [flags](Invocation&) { return restore_store(*flags); }};
}

Command repair_command() {
  auto flags = std::make_shared<RepairFlags>();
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

Command compact_command() {
  auto flags = std::make_shared<CompactFlags>();
  return {
      .name = "compact",
      .summary = "Trim a stopped store's history and return the space",
      .example = "sluice store compact --data /var/lib/sluice --keep-history 0",
      .options = {data_option(flags->data),
                  {"--keep-history", "DURATION", "Trim changes older than this (default: 24h)",
                   into(flags->retention.age_max)},
                  {"--max-history", "SIZE", "Trim the oldest changes past this size (default: 2Gi)",
                   into_bytes(flags->retention.bytes_max)},
                  report_option(flags->format)},
      .run = [flags](Invocation&) { return compact_store(*flags); }};
}

}  // namespace sluice::store
