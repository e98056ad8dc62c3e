#include "storage/offline/leave.h"

#include <fmt/core.h>

#include "tools/cli/names.h"
#include "tools/store/commands.h"
#include "tools/store/support.h"

namespace sluice::store {
namespace {

Result<> leave(const DataFlags& flags) {
  const auto done = storage::leave_group(flags.data, cli::wall_time(), ProgressLine().callback());
  SLUICE_TRY(done);
  report(
      fmt::format("warning: this store lacks whatever the group did after revision {}; stop the "
                  "other nodes before you serve it, or both will hand out the same quota",
                  number(done->revision)));
  if (flags.format == Format::Json) {
    print_json(to_json(flags.data, done->store).set("revision", json_revision(done->revision)));
  } else {
    print_incarnation(flags.data, done->store);
  }
  return {};
}

}  // namespace

Command leave_command() {
  auto flags = std::make_shared<DataFlags>();
  return {.name = "leave",
          .summary = "Turn a stopped node of a group into a store of its own",
          .details =
              "The store keeps its objects and usage totals. It gets a new id, loses its history, "
              "and cannot rejoin the group.",
          .example = "sluice store leave --data /var/lib/sluice",
          .options = {data_option(flags->data), report_option(flags->format)},
          .run = [flags](Invocation&) { return leave(*flags); }};
}

}  // namespace sluice::store
