#include "tools/cli/submit.h"

#include <fmt/core.h>

#include <algorithm>
#include <memory>

#include "engine/model/annotations.h"
#include "engine/model/syntax.h"
#include "tools/cli/columns.h"
#include "tools/cli/commands.h"
#include "tools/cli/devices.h"
#include "tools/cli/names.h"
#include "tools/cli/requests.h"
#include "tools/cli/unit_request.h"

namespace sluice::cli {
namespace {

struct NewQueue {
  Text name;
  Text ns = default_namespace;
  List<ResourceQuantity> quota;
  Text flavor = "default-flavor";
  ClusterQueueSpec spec;
  bool external = false;
  Labels annotations;
  List<DevicePool> devices;
  WriteStyle style;
};

Object cluster_queue_for(const NewQueue& options) {
  ResourceGroup group;
  FlavorQuotas& flavor = group.flavors.push_back({options.flavor});
  List<ResourceQuantity> quotas = options.quota;
  for (const DevicePool& pool : options.devices) {
    if (find_named(quotas, pool.resource) != nullptr) continue;
    quotas.push_back({pool.resource, Quantity{std::to_string(pool.names.size())}});
  }
  for (const ResourceQuantity& quota : quotas) {
    group.covered_resources.push_back(quota.name);
    flavor.resources.push_back({quota.name, quota.quantity});
  }
  Object queue = make_object({Kind::ClusterQueue, {}, options.name});
  queue.definition.edit().metadata.annotations = options.annotations;
  if (options.external) {
    set_label(queue.definition.edit().metadata.annotations, annotation::admission,
              annotation::admission_external);
  }
  auto& spec = queue.edit_spec<ClusterQueueSpec>();
  spec = options.spec;
  spec.resource_groups = {group};
  spec.namespace_selector = LabelSelector{};
  // It has no effect unless the server has --usage-half-life.
  spec.admission_scope = AdmissionScope{AdmissionMode::UsageBasedAdmissionFairSharing};
  return queue;
}

// A misspelt resource would make every command too large.
Result<> require_quota_for_default_request(const Object& queue) {
  const List<Text>& covered =
      queue.spec_as<ClusterQueueSpec>().resource_groups.front().covered_resources;
  const Text* text = find_label(queue.metadata().annotations, annotation::default_request);
  if (text == nullptr) return {};
  for (const ResourceAmount& amount : parse_amounts(*text).value_or(Amounts())) {
    if (std::ranges::count(covered, amount.name) > 0) continue;
    return usage_error(fmt::format("--default-request names {}, for which the queue has no quota",
                                   quote(amount.name)));
  }
  return {};
}

Result<> create_queue(const NewQueue& options, const Invocation& invocation) {
  if (options.quota.empty() && options.devices.empty()) {
    return usage_error("--quota is required, unless there is --devices");
  }
  const Object cluster_queue = cluster_queue_for(options);
  SLUICE_TRY(require_quota_for_default_request(cluster_queue));
  Result<client::Client> client = connect(invocation);
  SLUICE_TRY(client);
  std::vector<Operation> operations;
  const Key key{Kind::ResourceFlavor, {}, options.flavor};
  const Result<ObjectPtr> found = client->get(key);
  if (!found && found.error().code != Code::NotFound) SLUICE_TRY(found);
  Object flavor = found ? **found : make_object(key);
  add_devices(flavor.edit_spec<FlavorSpec>(), options.devices);
  // Apply lets two commands race for a flavor, as long as neither has devices to lose.
  if (!found) {
    operations.push_back(options.devices.empty() ? Operation(key, op::Apply{flavor.definition})
                                                 : creation(flavor));
  } else if (flavor != **found) {
    operations.emplace_back(key, op::Update{flavor.definition},
                            Precondition{.revision = flavor.revision});
  }
  Object local_queue = make_object({Kind::LocalQueue, options.ns, options.name});
  local_queue.edit_spec<LocalQueueSpec>().cluster_queue = options.name;
  operations.push_back(creation(cluster_queue));
  operations.push_back(creation(local_queue));
  const Result<api::Receipt> receipt = client->call(options.style.request(std::move(operations)));
  SLUICE_TRY(receipt);
  options.style.print_results(receipt->results);
  return {};
}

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
  if (options.unit.name.empty()) return usage_error("NAME is required");
  const Result<Object> unit = options.build();
  SLUICE_TRY(unit);
  Result<client::Client> client = connect(invocation);
  SLUICE_TRY(client);
  api::Transact request = options.style.request({creation(*unit)});
  request.return_objects = true;
  Result<api::Receipt> receipt = client->call(std::move(request));
  SLUICE_TRY(receipt);
  print_submitted(*client, *std::move(receipt), options.style);
  return {};
}

}  // namespace

Result<Object> Submission::build() const {
  if (attempts && !claimable) return usage_error("--max-attempts needs --claimable");
  if (backoff && !claimable) return usage_error("--backoff needs --claimable");
  Result<Object> built = unit.build();
  SLUICE_TRY(built);
  auto& spec = built->edit_spec<UnitSpec>();
  spec.pod_sets.edit().front().min_count = min_count;
  spec.payload = payload;
  if (claimable) spec.claim_policy = ClaimPolicy{};
  if (attempts) spec.claim_policy.edit().max_attempts = *attempts;
  if (backoff) spec.claim_policy.edit().backoff = *backoff;
  if (start != StartRule{}) spec.start = start;
  return built;
}

Operation creation(const Object& object) {
  return {object.key(), op::Create{.definition = object.definition, .create_namespace = true}};
}

void print_submitted(client::Client& client, api::Receipt receipt, const WriteStyle& style) {
  const ObjectPtr stored = after_admission(client, receipt, style.dry_run);
  if (style.format != Format::Table) {
    receipt.results.front().object = stored;
    return style.print_results(receipt.results);
  }
  std::string state = standing(*stored);
  if (!style.dry_run && phase_of(*stored) == Phase::Pending) {
    if (const Result<Explanation> why = client.explain(stored->key())) state = standing(*why);
  }
  print_line(fmt::format("{} created{}: {}", to_string(stored->key()),
                         style.dry_run ? " (dry run)" : "", state));
}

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
  Labels& annotations = o->annotations;
  const auto backfill = [&annotations](std::string_view word) {
    const std::vector orders{annotation::backfill_arrival, annotation::backfill_shortest};
    return choose(word, orders).map([&](std::size_t at) {
      set_label(annotations, annotation::backfill, orders[at]);
    });
  };
  const auto duration = [&annotations](std::string_view name) -> Reader {
    return [&annotations, name](std::string_view text) {
      Duration checked{};
      return into(checked)(text).map([&] { set_label(annotations, name, text); });
    };
  };
  const auto amounts = [&annotations](std::string_view name) -> Reader {
    return [&annotations, name](std::string_view text) {
      List<ResourceQuantity> checked;
      return into_quantities(checked)(text).map([&] { set_label(annotations, name, text); });
    };
  };
  Preemption& preemption = o->spec.preemption;
  const std::vector<Option> own{
      {"", "NAME", "For both queues", into(o->name), Use::Required},
      {"--quota", "AMOUNTS", "As in cpu=8,memory=32Gi", into_quantities(o->quota), Use::Repeated},
      {"--devices", "DEVICES",
       "Add these to the flavor, and as many to the quota, as in nvidia.com/gpu=0,1,2,3",
       into_devices(o->devices), Use::Repeated},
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
      {"--owner-turns", "DURATION",
       "Owners take turns by their recent use, which counts half after this long",
       duration(annotation::owner_turns)},
      {"--owner-cap", "AMOUNTS", "The most that one owner may have at once",
       amounts(annotation::owner_cap)},
      {"--max-grace", "DURATION", "An evicted unit loses its quota after this long, at the latest",
       duration(annotation::max_grace)},
      {"--default-request", "AMOUNTS",
       "What a command asks for of each resource that it leaves out",
       amounts(annotation::default_request)},
      {"--default-time-limit", "DURATION", "For a unit that has none",
       duration(annotation::default_time_limit)},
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

Command submit_command(const std::shared_ptr<Submission>& o) {
  const std::vector<Option> own{
      {"", "NAME", "The new unit's name, which a command does not need", into(o->unit.name)},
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
