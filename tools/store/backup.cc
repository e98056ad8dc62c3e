#include "storage/offline/backup.h"

#include <fmt/core.h>

#include "tools/cli/requests.h"
#include "tools/command/paths.h"
#include "tools/store/commands.h"
#include "tools/store/support.h"

namespace sluice::store {
namespace {

constexpr std::string_view backup_details =
    "A later run into the same directory copies only the new commits. Every run verifies the whole "
    "backup.";

Option backup_target_option(std::string& directory) {
  return {"--to", "BACKUP", "A new or empty directory, or an earlier backup of this store",
          into_absolute(directory), Use::Required};
}

void print_backup(const CopyFlags& flags, Revision revision, std::uint64_t bytes) {
  if (flags.format == Format::Json) {
    print_json(codec::Json::object({{"directory", codec::Json::string(flags.to)},
                                    {"revision", json_revision(revision)},
                                    {"bytesCopied", json_count(bytes)}}));
  } else {
    print_line(fmt::format("{} is a verified backup up to revision {}; {} copied", flags.to,
                           number(revision), format_size(bytes)));
  }
}

Result<> back_up_directory(const CopyFlags& flags) {
  auto store = open_to_read(flags.data);
  SLUICE_TRY(store);
  const auto done = back_up(store->snapshot, flags.to, ProgressLine().callback());
  SLUICE_TRY(done);
  print_backup(flags, done->revision, done->bytes);
  return {};
}

Result<> back_up_server(const CopyFlags& flags, const Invocation& invocation) {
  const auto done = cli::ask(invocation, api::Backup{flags.to});
  SLUICE_TRY(done);
  print_backup(flags, done->revision, done->bytes);
  return {};
}

}  // namespace

Command backup_command() {
  auto flags = std::make_shared<CopyFlags>();
  return {.name = "backup",
          .summary = "Back up a data directory, with its history",
          .details = std::string(backup_details),
          .example = "sluice store backup --data /var/lib/sluice --to /backups/sluice",
          .options = {data_option(flags->data), backup_target_option(flags->to),
                      report_option(flags->format)},
          .run = [flags](Invocation&) { return back_up_directory(*flags); }};
}

Command live_backup_command() {
  auto flags = std::make_shared<CopyFlags>();
  return {.name = "backup",
          .summary = "Have the server back up its store, without a pause",
          .details = fmt::format("The directory is on the server's machine. {}", backup_details),
          .example = "sluice backup --to /backups/sluice",
          .options = {backup_target_option(flags->to), report_option(flags->format)},
          .uses_server = true,
          .run = [flags](Invocation& invocation) { return back_up_server(*flags, invocation); }};
}

}  // namespace sluice::store
