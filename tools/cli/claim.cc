#include <fmt/core.h>

#include <memory>

#include "tools/cli/commands.h"
#include "tools/cli/names.h"
#include "tools/cli/printer.h"
#include "tools/cli/requests.h"

namespace sluice::cli {
namespace {

struct ClaimOptions {
  Text unit;
  Text queue;
  Text ns = default_namespace;
  op::Claim claim{.lease = std::chrono::seconds(30)};
  std::optional<Duration> timeout;
  Format format = Format::Table;
};

Result<> claim_unit(const ClaimOptions& options, const Invocation& invocation) {
  if (options.unit.empty() == options.queue.empty())
    return usage_error("give either a unit's NAME or --queue");
  api::ClaimNext request{options.queue.empty() ? Key{Kind::Unit, options.ns, options.unit}
                                               : Key{Kind::LocalQueue, options.ns, options.queue},
                         options.claim, options.timeout};
  if (request.claim.holder.empty()) request.claim.holder = own_name();
  const Result<api::Receipt> receipt = ask(invocation, std::move(request));
  SLUICE_TRY(receipt);
  const api::OperationReceipt& taken = receipt->results.front();
  if (options.format == Format::Table) {
    print_line(fmt::format("{} claimed with epoch {}", to_string(taken.key), number(taken.epoch)));
  } else {
    print_object(*taken.object, {.format = options.format});
  }
  return {};
}

struct RenewOptions {
  Targets target;
  Revision epoch{};
};

Result<> renew_claim(const RenewOptions& options, const Invocation& invocation) {
  const Result<Key> key = options.target.one_key();
  SLUICE_TRY(key);
  const Result<Phase> phase = ask(invocation, api::Renew{*key, options.epoch});
  SLUICE_TRY(phase);
  print_line(to_string(*phase));
  return {};
}

}  // namespace

Command claim_command() {
  auto o = std::make_shared<ClaimOptions>();
  return {
      .name = "claim",
      .summary = "Take an admitted unit to work on",
      .details =
          "Waits for a unit that was submitted with --claimable, and prints its epoch. Renew the "
          "claim within each lease, then finish or release the unit with that epoch.",
      .example = "sluice claim --queue encode --lease 1m -o json",
      .options = {{"", "NAME", "This unit", into(o->unit)},
                  {"-q,--queue", "NAME", "The next unit of this local queue", into(o->queue)},
                  {"--lease", "DURATION", "Default: 30s", into(o->claim.lease)},
                  {"--holder", "NAME", "Default: USER@HOST", into(o->claim.holder)},
                  {"--timeout", "DURATION",
                   "Exit 1 after this long; 0 takes only what is there (default: none)",
                   into(o->timeout)},
                  namespace_option(o->ns),
                  output_option(o->format, {Format::Table, Format::Json, Format::Yaml})},
      .uses_server = true,
      .run = [o](Invocation& invocation) { return claim_unit(*o, invocation); }};
}

Command renew_command() {
  auto o = std::make_shared<RenewOptions>();
  return {.name = "renew",
          .summary = "Give a claim a full lease again",
          .details =
              "Prints the unit's phase: evicting means stop and release. Exits 1 if the claim has "
              "ended.",
          .example = "sluice renew clip-7 --epoch 42",
          .options = {{"", "NAME", "The claimed unit", into(o->target.words), Use::Required},
                      {"--epoch", "N", "As claim printed it", into(o->epoch), Use::Required},
                      namespace_option(o->target.ns)},
          .uses_server = true,
          .run = [o](Invocation& invocation) { return renew_claim(*o, invocation); }};
}

}  // namespace sluice::cli
