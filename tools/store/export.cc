#include "storage/offline/export.h"

#include <sys/stat.h>
#include <unistd.h>

#include "tools/store/commands.h"
#include "tools/store/support.h"

namespace sluice::store {
namespace {

struct ExportFlags {
  std::string data;
  storage::PointInTime at;
};

// A shell makes the file of `> state.jsonl` readable by everybody, unlike the store.
void make_output_private() {
  struct stat output {};
  if (fstat(STDOUT_FILENO, &output) != 0 || !S_ISREG(output.st_mode)) return;
  if ((output.st_mode & (S_IRWXG | S_IRWXO)) != 0 &&
      fchmod(STDOUT_FILENO, output.st_mode & S_IRWXU) != 0) {
    report("warning: the output file cannot be made private, so other users may read it");
  }
}

Result<> export_store(const ExportFlags& flags) {
  auto store = open_to_read(flags.data);
  SLUICE_TRY(store);
  const auto at = storage::revision_of(store->snapshot, flags.at);
  SLUICE_TRY(at);
  make_output_private();
  return write_export(store->snapshot, *at, print, ProgressLine().callback_beside_output());
}

}  // namespace

Command export_command() {
  auto flags = std::make_shared<ExportFlags>();
  return {.name = "export",
          .summary = "Print a store's objects in a portable form that import reads",
          .details = "The JSON Lines keep uids, order, reservations and usage, but no history.",
          .example = "sluice store export --data /var/lib/sluice > state.jsonl",
          .options = {data_option(flags->data), at_option(flags->at)},
          .run = [flags](Invocation&) { return export_store(*flags); }};
}

}  // namespace sluice::store
