#include <algorithm>
#include <memory>

#include "engine/books/unit_state.h"
#include "tools/cli/changes/choice.h"
#include "tools/cli/commands.h"

namespace sluice::cli {
namespace {

constexpr std::string_view queued_again = "queued again";
constexpr const char* only_units = "only a unit can be retried";

struct RetryOptions {
  Choice choice;
  WriteStyle style;
};

// Any other has an owner that has seen it end, as `sluice run` has, and would hold quota idly.
bool would_run_again(const Object& unit) {
  return outcome_of(status_of(unit)) == outcome::failed &&
         (spec_of(unit).claim_policy || has_failed_for_dependency(unit));
}

Action retry_of(const Object& unit) {
  return awaits_dependencies(unit) ? op::Retry{spec_of(unit).start->after} : op::Retry{};
}

Result<> retry_named(const RetryOptions& options, const Invocation& invocation) {
  const Result<std::vector<Key>> keys = options.choice.keys();
  SLUICE_TRY(keys);
  Result<client::Client> client = connect(invocation);
  SLUICE_TRY(client);
  std::vector<ObjectPtr> units;
  for (const Key& key : *keys) {
    if (key.kind != Kind::Unit) return usage_error(only_units);
    const Result<ObjectPtr> unit = client->get(key);
    SLUICE_TRY(unit);
    units.push_back(*unit);
  }
  std::ranges::sort(units, {}, [](const ObjectPtr& unit) { return oldest_first(*unit); });
  std::vector<Operation> operations;
  operations.reserve(units.size());
  for (const ObjectPtr& unit : units) {
    operations.emplace_back(unit->key(), retry_of(*unit),
                            Precondition{.uid = unit->metadata().uid});
  }
  const Result<api::Receipt> receipt = client->call(options.style.request(std::move(operations)));
  SLUICE_TRY(receipt);
  options.style.print_results(receipt->results, queued_again);
  return {};
}

Result<> retry_selected(const RetryOptions& options, const Invocation& invocation) {
  const BulkRule rule{queued_again, retry_of, would_run_again,
                      "not failed, or nobody would run it again", oldest_first};
  const Result<Filter> filter = options.choice.filter(invocation);
  SLUICE_TRY(filter);
  if (filter->kind != Kind::Unit) return usage_error(only_units);
  Result<client::Client> client = connect(invocation);
  SLUICE_TRY(client);
  Result<Chosen> chosen = choose_objects(*client, *filter, rule);
  SLUICE_TRY(chosen);
  return change_chosen(*client, *std::move(chosen), rule, options.style);
}

}  // namespace

Command retry_command() {
  auto o = std::make_shared<RetryOptions>();
  return {.name = "retry",
          .summary = "Queue failed units again",
          .details =
              "Each gets all of its attempts again, and goes to the back of its queue. A "
              "selection takes claimable units, and those that failed with a dependency.",
          .example = "sluice retry clip-7\nsluice retry --queue encode",
          .options = choice_options(o->choice) + write_options(o->style),
          .uses_server = true,
          .run = [o](Invocation& invocation) {
            return o->choice.check(invocation).and_then([&] {
              return o->choice.selects() ? retry_selected(*o, invocation)
                                         : retry_named(*o, invocation);
            });
          }};
}

}  // namespace sluice::cli
