#include "storage/offline/compact.h"

#include <fmt/core.h>

#include "tools/cli/names.h"
#include "tools/store/commands.h"
#include "tools/store/support.h"

namespace sluice::store {
namespace {

using codec::Json;

struct CompactFlags {
  std::string data;
  storage::Retention retention;
  Format format = Format::Table;
};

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
