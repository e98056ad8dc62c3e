#include <fmt/core.h>

#include <memory>

#include "engine/model/annotations.h"
#include "engine/model/syntax.h"
#include "tools/cli/columns.h"
#include "tools/cli/commands.h"
#include "tools/cli/names.h"
#include "tools/cli/requests.h"
#include "tools/cli/unit_request.h"

namespace sluice::cli {
namespace {

Operation creation(const Object& object) {
  return {object.key(), op::Create{.definition = object.definition, .create_namespace = true}};
}

struct NewQueue {
  Text name;
  Text ns = default_namespace;
  List<ResourceQuantity> quota;
  Text flavor = "default-flavor";
  ClusterQueueSpec spec;
  bool external = false;
  Text backfill;
  WriteStyle style;
};

Object cluster_queue_for(const NewQueue& options) {
  ResourceGroup group;
  FlavorQuotas& flavor = group.flavors.push_back({options.flavor});
  for (const ResourceQuantity& quota : options.quota) {
    group.covered_resources.push_back(quota.name);
    flavor.resources.push_back({quota.name, quota.quantity});
  }
  Object queue = make_object({Kind::ClusterQueue, {}, options.name});
  if (options.external) {
    set_label(queue.definition.edit().metadata.annotations, annotation::admission,
              annotation::admission_external);
  }
  if (!options.backfill.empty()) {
    set_label(queue.definition.edit().metadata.annotations, annotation::backfill, options.backfill);
  }
  auto& spec = queue.edit_spec<ClusterQueueSpec>();
  spec = options.spec;
  spec.resource_groups = {group};
  spec.namespace_selector = LabelSelector{};
  return queue;
}

Result<> create_queue(const NewQueue& options, const Invocation& invocation) {
  Result<client::Client> client = connect(invocation);
  SLUICE_TRY(client);
  std::vector<Operation> operations;
  // A flavor that exists keeps its spec. Apply lets two commands race for one that does not.
  const Object flavor = make_object({Kind::ResourceFlavor, {}, options.flavor});
  if (const Result<ObjectPtr> found = client->get(flavor.key()); !found) {
    if (found.error().code != Code::NotFound) SLUICE_TRY(found);
    operations.emplace_back(flavor.key(), op::Apply{flavor.definition});
  }
  Object local_queue = make_object({Kind::LocalQueue, options.ns, options.name});
  local_queue.edit_spec<LocalQueueSpec>().cluster_queue = options.name;
  operations.push_back(creation(cluster_queue_for(options)));
  operations.push_back(creation(local_queue));
  const Result<api::Receipt> receipt = client->call(options.style.request(std::move(operations)));
  SLUICE_TRY(receipt);
  options.style.print_results(receipt->results);
  return {};
}

struct Submission {
  UnitRequest unit;
  std::optional<std::int32_t> min_count;
  Text payload;
  bool claimable = false;
  std::optional<std::int32_t> attempts;
  std::optional<Duration> backoff;
  StartRule start;
  WriteStyle style;
};

Reader into_time(std::optional<Timestamp>& time) {
  return [&time](std::string_view text) -> Result<> {
    time = parse_timestamp(text);
    if (!time) return usage_error(quote(text) + " must be a time such as 2030-01-31T09:00:00Z");
    return {};
  };
}

Reader into_names(List<Text>& names) {
  return [&names](std::string_view text) -> Result<> {
    do {
      names.push_back(trim(take_until(text, ',')));
    } while (!text.empty());
    return {};
  };
}

// A receipt has the unit as it was before admission ran.
ObjectPtr after_admission(client::Client& client, const api::Receipt& receipt, bool dry_run) {
  ObjectPtr unit = receipt.results.front().object;
  if (!dry_run) return client.get(unit->key()).value_or(unit);
  for (const Change& change : receipt.changes) {
    if (change.key() == unit->key()) unit = change.object;
  }
  return unit;
}

Result<> submit(const Submission& options, const Invocation& invocation) {
  if (options.attempts && !options.claimable)
    return usage_error("--max-attempts needs --claimable");
  if (options.backoff && !options.claimable) return usage_error("--backoff needs --claimable");
  Result<Object> unit = options.unit.build();
  SLUICE_TRY(unit);
  auto& spec = unit->edit_spec<UnitSpec>();
  spec.pod_sets.edit().front().min_count = options.min_count;
  spec.payload = options.payload;
  if (options.claimable) spec.claim_policy = ClaimPolicy{};
  if (options.attempts) spec.claim_policy.edit().max_attempts = *options.attempts;
  if (options.backoff) spec.claim_policy.edit().backoff = *options.backoff;
  if (options.start != StartRule{}) spec.start = options.start;

  Result<client::Client> client = connect(invocation);
  SLUICE_TRY(client);
  api::Transact request = options.style.request({creation(*unit)});
  request.return_objects = true;
  Result<api::Receipt> receipt = client->call(std::move(request));
  SLUICE_TRY(receipt);
  const ObjectPtr stored = after_admission(*client, *receipt, options.style.dry_run);
  if (options.style.format == Format::Table) {
    print_line(fmt::format("{} created{}: {}", to_string(stored->key()),
                           options.style.dry_run ? " (dry run)" : "", standing(*stored)));
  } else {
    receipt->results.front().object = stored;
    options.style.print_results(receipt->results);
  }
  return {};
}

}  // namespace

Command create_queue_command() {
  auto o = std::make_shared<NewQueue>();
  const auto policy = [](PreemptionPolicy& target, PreemptionPolicy third,
                         std::string_view name) -> Reader {
    return [&target, third, name](std::string_view word) {
      return choose(word, {"Never", "LowerPriority", name}).map([&](std::size_t at) {
        target = at == 2 ? third : static_cast<PreemptionPolicy>(at);
      });
    };
  };
  const auto backfill = [&target = o->backfill](std::string_view word) {
    const std::vector orders{annotation::backfill_arrival, annotation::backfill_shortest};
    return choose(word, orders).map([&](std::size_t at) { target = orders[at]; });
  };
  Preemption& preemption = o->spec.preemption;
  const std::vector<Option> own{
      {"", "NAME", "For both queues", into(o->name), Use::Required},
      {"--quota", "AMOUNTS", "As in cpu=8,memory=32Gi", into_quantities(o->quota),
       Use::RepeatedAtLeastOnce},
      {"--strategy", "NAME",
       "BestEffortFIFO (default), or StrictFIFO: no unit passes one that does not fit",
       into_choice(o->spec.queueing_strategy, {"BestEffortFIFO", "StrictFIFO"})},
      {"--backfill", "ORDER",
       "Plan the start of the first unit that must wait, and let those pass that cannot delay it: "
       "by arrival, or the shortest first",
       backfill},
      {"--preempt", "POLICY",
       "Within the queue: Never (default), LowerPriority or LowerOrNewerEqualPriority",
       policy(preemption.within_cluster_queue, PreemptionPolicy::LowerOrNewerEqualPriority,
              "LowerOrNewerEqualPriority")},
      {"--cohort", "NAME", "Share unused quota with the queues of this cohort",
       into(o->spec.cohort_name)},
      {"--preempt-borrowers", "POLICY",
       "Take lent quota back by preemption: Never (default), LowerPriority or Any",
       policy(preemption.reclaim_within_cohort, PreemptionPolicy::Any, "Any")},
      {"--flavor", "NAME", "The flavor of the quota (default: default-flavor)", into(o->flavor)},
      {"--external", "", "Admit nothing: a controller sends the reservations", into(o->external)},
      namespace_option(o->ns)};
  return {.name = "queue",
          .summary = "Create a working queue in one line",
          .details =
              "Creates a cluster queue that is open to every namespace, a local queue of the same "
              "name that feeds it, and the flavor if that is missing.",
          .example = "sluice create queue gpus --quota cpu=8,memory=32Gi,nvidia.com/gpu=2",
          .options = own + write_options(o->style),
          .uses_server = true,
          .run = [o](Invocation& invocation) { return create_queue(*o, invocation); }};
}

Command submit_command() {
  auto o = std::make_shared<Submission>();
  const std::vector<Option> own{
      {"", "NAME", "The new unit's name", into(o->unit.name), Use::Required},
      {"--min-count", "N", "Accept as few pods as this", into(o->min_count, 1)},
      {"--payload", "TEXT", "Kept with the unit, and never read by sluice", into(o->payload)},
      {"--payload-file", "FILE", "Take the payload from this file", into_file_content(o->payload)},
      {"--claimable", "", "Make it a unit for workers to claim", into(o->claimable)},
      {"--max-attempts", "N", "A claimable unit fails when this many attempts have (default: 3)",
       into(o->attempts, 1)},
      {"--backoff", "DURATION", "The wait after a failed attempt, doubled each time (default: 1s)",
       into(o->backoff)},
      {"--delay", "DURATION", "Do not start until this long from now", into(o->start.delay)},
      {"--not-before", "TIME", "Do not start before this time", into_time(o->start.not_before)},
      {"--after", "NAMES", "Wait until these units have succeeded, as in a,b; fail if one fails",
       into_names(o->start.after), Use::Repeated}};
  return {
      .name = "submit",
      .summary = "Add a unit to a queue",
      .details = "Prints whether it was admitted, or why it waits. A missing namespace is created.",
      .example = "sluice submit train --queue gpus --request cpu=2,memory=8Gi --count 4",
      .options = unit_options(o->unit) + own + write_options(o->style),
      .uses_server = true,
      .run = [o](Invocation& invocation) { return submit(*o, invocation); }};
}

}  // namespace sluice::cli
