#include <fmt/core.h>

#include <algorithm>
#include <memory>

#include "engine/model/reasons.h"
#include "tools/cli/columns.h"
#include "tools/cli/commands.h"
#include "tools/cli/names.h"
#include "tools/cli/requests.h"

namespace sluice::cli {
namespace {

Result<> print_result(const Targets& target, const Invocation& invocation) {
  const Result<Key> key = target.one_key();
  SLUICE_TRY(key);
  if (key->kind != Kind::Unit) return usage_error("only a unit has a result");
  const Result<ObjectPtr> unit = ask(invocation, api::Get{*key});
  SLUICE_TRY(unit);
  const auto& status = (*unit)->status_as<UnitStatus>();
  print(progress_of(status).result);
  if (outcome_of(status) == outcome::succeeded) return {};
  return fail(Code::Conflict,
              fmt::format("{} has not succeeded; it is {}", to_string(*key), standing(**unit)));
}

struct RetryOptions {
  Targets targets;
  Selection selection;
  bool all = false;
  WriteStyle style;
};

Result<std::vector<ObjectPtr>> named_units(client::Client& client, const Targets& targets) {
  const Result<std::vector<Key>> keys = targets.keys();
  SLUICE_TRY(keys);
  std::vector<ObjectPtr> units;
  for (const Key& key : *keys) {
    if (key.kind != Kind::Unit) return usage_error("only a unit can be retried");
    const Result<ObjectPtr> unit = client.get(key);
    SLUICE_TRY(unit);
    units.push_back(*unit);
  }
  return units;
}

// Any other has an owner that has seen it end, as `sluice run` has, and would hold quota idly.
bool would_run_again(const ObjectPtr& unit) {
  return unit->spec_as<UnitSpec>().claim_policy ||
         find_true(conditions_of(*unit), condition::finished)->reason == reason::dependency_failed;
}

Result<std::vector<ObjectPtr>> selected_failures(client::Client& client,
                                                 const RetryOptions& options) {
  Selection selection = options.selection;
  selection.ns = options.targets.ns;
  selection.outcome = outcome::failed;
  const Result<api::Page> page =
      selection.filter("units").and_then([&](const Filter& filter) { return client.list(filter); });
  SLUICE_TRY(page);
  std::vector<ObjectPtr> units;
  std::ranges::copy_if(page->objects, std::back_inserter(units), would_run_again);
  return units;
}

Operation retry_of(const Object& unit) {
  op::Retry retry;
  if (!progress_of(unit.status_as<UnitStatus>()).awaited.empty()) {
    retry.after = unit.spec_as<UnitSpec>().start->after;
  }
  return {unit.key(), std::move(retry), {.uid = unit.metadata().uid}};
}

// One that cannot be retried must not keep the others from it.
Result<> retry_each(client::Client& client, const std::vector<ObjectPtr>& units,
                    const WriteStyle& style) {
  constexpr std::size_t batch_units_max = 500;
  std::vector<api::OperationReceipt> results;
  std::size_t refused = 0;
  for (std::span rest(units); !rest.empty();) {
    std::vector<Operation> batch;
    // A dry run leaves nothing behind for a later batch to depend on.
    const std::size_t size = style.dry_run ? rest.size() : std::min(rest.size(), batch_units_max);
    for (const ObjectPtr& unit : rest.first(size)) batch.push_back(retry_of(*unit));
    rest = rest.subspan(size);
    Result<api::Receipt> receipt;
    while (!(receipt = client.call(style.request(batch))) && receipt.error().operation) {
      report(to_string(receipt.error()));
      batch.erase(batch.begin() + *receipt.error().operation);
      ++refused;
    }
    SLUICE_TRY(receipt);
    results.insert(results.end(), receipt->results.begin(), receipt->results.end());
  }
  style.print_results(results, "queued again");
  if (refused == 0) return {};
  return fail(Code::Conflict, fmt::format("{} of {} were not retried", refused, units.size()));
}

Result<> retry_units(const RetryOptions& options, const Invocation& invocation) {
  const bool is_named = !options.targets.words.empty();
  if (is_named == (options.all || options.selection.narrows())) {
    return usage_error("give either names, or one of --queue, --selector and --all");
  }
  Result<client::Client> client = connect(invocation);
  SLUICE_TRY(client);
  auto units =
      is_named ? named_units(*client, options.targets) : selected_failures(*client, options);
  SLUICE_TRY(units);
  // A unit is younger than those that it depends on, which must be retried first.
  std::ranges::sort(*units, {}, [](const ObjectPtr& unit) { return unit->metadata().created_at; });
  if (units->empty()) report("no failed unit found");
  if (!is_named) return retry_each(*client, *units, options.style);
  std::vector<Operation> operations;
  for (const ObjectPtr& unit : *units) operations.push_back(retry_of(*unit));
  const Result<api::Receipt> receipt = client->call(options.style.request(std::move(operations)));
  SLUICE_TRY(receipt);
  options.style.print_results(receipt->results, "queued again");
  return {};
}

}  // namespace

Command result_command() {
  auto target = std::make_shared<Targets>();
  return {.name = "result",
          .summary = "Print the bytes of a unit's result",
          .details = "Exits 1 unless the unit has succeeded.",
          .example = "sluice wait clip-7 --for succeeded && sluice result clip-7 > clip-7.mp4",
          .options = {{"", "NAME", "The unit", into(target->words), Use::Required},
                      namespace_option(target->ns)},
          .uses_server = true,
          .run = [target](Invocation& invocation) { return print_result(*target, invocation); }};
}

Command retry_command() {
  auto o = std::make_shared<RetryOptions>();
  const std::vector<Option> own{
      {"", "NAME", "Failed units", into(o->targets.words), Use::Repeated},
      {"-q,--queue", "NAME", "The failed units of this local queue", into(o->selection.queue)},
      {"-l,--selector", "LABELS", "Those with these labels", into(o->selection.labels)},
      {"--all", "", "All of the namespace", into(o->all)},
      namespace_option(o->targets.ns)};
  return {.name = "retry",
          .summary = "Queue failed units again",
          .details =
              "Each gets all of its attempts again, and goes to the back of its queue. A "
              "selection takes claimable units, and those that failed with a dependency.",
          .example = "sluice retry clip-7\nsluice retry --queue encode",
          .options = own + write_options(o->style),
          .uses_server = true,
          .run = [o](Invocation& invocation) { return retry_units(*o, invocation); }};
}

}  // namespace sluice::cli
