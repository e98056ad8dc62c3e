#include "storage/offline/verify.h"

#include <fmt/core.h>

#include "tools/store/commands.h"
#include "tools/store/support.h"

namespace sluice::store {
namespace {

using codec::Json;

Result<> verify_store(const DataFlags& flags, Invocation& invocation) {
  auto store = open_to_read(flags.data);
  if (!store && store.error().code != Code::Damaged) return tl::unexpected(store.error());
  const Result<storage::VerifyReport> checked =
      store ? verify(store->snapshot, ProgressLine().callback())
            : storage::VerifyReport{{store.error().message}};
  SLUICE_TRY(checked);
  const bool sound = checked->findings.empty();
  if (!sound) invocation.exit_code = 1;

  if (flags.format == Format::Json) {
    print_json(Json::object({{"ok", Json::boolean(sound)},
                             {"head", store ? json_revision(store->snapshot.head()) : Json()},
                             {"objects", json_count(checked->objects)},
                             {"findings", json_lines(checked->findings)},
                             {"warnings", json_lines(checked->warnings)}}));
    return {};
  }
  for (const std::string& line : checked->warnings) print_line("warning: " + line);
  for (const std::string& line : checked->findings) print_line(line);
  if (sound) {
    print_line(fmt::format("ok: {} and revisions {} to {} verified",
                           counted(checked->objects, "object"), number(store->snapshot.floor()),
                           number(store->snapshot.head())));
  } else if (store) {
    report(fmt::format("{0} is damaged; salvage it with `sluice store repair --data {0} --to NEW`",
                       store->snapshot.directory().path()));
  }
  return {};
}

}  // namespace

Command verify_command() {
  auto flags = std::make_shared<DataFlags>();
  return {.name = "verify",
          .summary = "Check a store from its checksums to its quota books",
          .details =
              "It prints one line for each finding, and exits 1 if there is any. A unit "
              "whose pod template would now be refused gets a warning, which is no finding.",
          .example = "sluice store verify --data /var/lib/sluice",
          .options = {data_option(flags->data), report_option(flags->format)},
          .run = [flags](Invocation& invocation) { return verify_store(*flags, invocation); }};
}

}  // namespace sluice::store
