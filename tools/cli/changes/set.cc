#include <fmt/core.h>

#include <algorithm>
#include <memory>

#include "engine/model/syntax.h"
#include "tools/cli/commands.h"
#include "tools/cli/history/differences.h"
#include "tools/cli/names.h"
#include "tools/cli/requests.h"

namespace sluice::cli {
namespace {

// A write is made only if the object is still as it was read.
constexpr int set_tries_max = 20;

struct SetOptions {
  Targets targets;
  std::optional<std::int32_t> priority;
  List<ResourceQuantity> quota;
  Text flavor;
  Labels annotations;
  std::vector<std::string> removed_annotations;
  WriteStyle style;
};

std::string flavor_names(const ResourceGroup& group) {
  std::vector<std::string> names;
  for (const FlavorQuotas& flavor : group.flavors) names.push_back(flavor.name.str());
  return join(names, ", ");
}

// A misspelt resource would get a quota that nothing asks for.
Result<> refuse_near_miss(const Key& owner, const ResourceGroup& group, const Text& resource) {
  for (const Text& covered : group.covered_resources) {
    // But gpu is no misspelling of cpu.
    const bool is_close = !suggestion(resource, {covered}).empty() &&
                          lower_case(resource)[0] == lower_case(covered)[0];
    if (!is_close && !covered.view().ends_with("/" + resource.str())) continue;
    return fail(Code::Invalid,
                fmt::format("{} has no quota of {} (did you mean {}?); `sluice apply` can add one",
                            to_string(owner), quote(resource), quote(covered)));
  }
  return {};
}

Result<ResourceGroup*> group_for(const Key& owner, List<ResourceGroup>& groups,
                                 const Text& resource) {
  for (ResourceGroup& group : groups.edit()) {
    if (std::ranges::count(group.covered_resources, resource) > 0) return &group;
  }
  for (const ResourceGroup& group : groups) SLUICE_TRY(refuse_near_miss(owner, group, resource));
  if (groups.size() != 1 || groups.front().flavors.size() != 1) {
    return fail(Code::Invalid,
                fmt::format("{} has no quota of {}, and not just one flavor to add it to; use "
                            "`sluice apply`",
                            to_string(owner), quote(resource)));
  }
  ResourceGroup& only = groups.edit().front();
  only.covered_resources.push_back(resource);
  only.flavors.edit().front().resources.push_back({resource});
  return &only;
}

Result<> set_quota(Object& object, const ResourceQuantity& quota, const Text& flavor) {
  const Key key = object.key();
  const Result<ResourceGroup*> group =
      group_for(key,
                key.kind == Kind::Cohort ? object.edit_spec<CohortSpec>().resource_groups
                                         : object.edit_spec<ClusterQueueSpec>().resource_groups,
                quota.name);
  SLUICE_TRY(group);
  const auto flavors = (*group)->flavors.edit();
  const auto chosen = flavor.empty() && flavors.size() == 1
                          ? flavors.begin()
                          : std::ranges::find(flavors, flavor, &FlavorQuotas::name);
  if (chosen == flavors.end()) {
    return fail(Code::Invalid, fmt::format("--flavor must say which quota of {} in {} is meant: {}",
                                           quota.name, to_string(key), flavor_names(**group)));
  }
  for (ResourceQuota& each : chosen->resources.edit()) {
    if (each.name == quota.name) each.nominal_quota = quota.quantity;
  }
  return {};
}

// One at a time, since a value may have commas and equals signs.
Reader into_annotations(Labels& annotations) {
  return [&](std::string_view text) -> Result<> {
    const std::size_t equals = text.find('=');
    if (equals == 0 || equals == std::string_view::npos) {
      return usage_error(quote(text) + " must be of the form sluice/backfill=arrival");
    }
    set_label(annotations, text.substr(0, equals), text.substr(equals + 1));
    return {};
  };
}

Labels edited_annotations(const Labels& before, const SetOptions& options) {
  Labels after;
  for (const Label& each : before) {
    if (std::ranges::count(options.removed_annotations, each.name.view()) == 0)
      after.push_back(each);
  }
  for (const Label& each : options.annotations) set_label(after, each.name, each.value);
  return after;
}

Result<> check_settable(const SetOptions& options, const std::vector<Key>& keys) {
  if (!options.priority && options.quota.empty() && options.annotations.empty() &&
      options.removed_annotations.empty()) {
    return usage_error("give --priority, --quota, --annotation or --remove-annotation");
  }
  if (!options.flavor.empty() && options.quota.empty())
    return usage_error("--flavor needs --quota");
  for (const Key& key : keys) {
    const bool has_quota =
        key.kind == Kind::LocalQueue || key.kind == Kind::ClusterQueue || key.kind == Kind::Cohort;
    if (options.priority && key.kind != Kind::Unit) return usage_error("--priority is for units");
    if (!options.quota.empty() && !has_quota) {
      return usage_error("--quota is for queues and cohorts, as in `set queue NAME`");
    }
  }
  return {};
}

// A local queue's quota and rules are those of its cluster queue.
Result<ObjectPtr> read_subject(client::Client& client, const Key& key) {
  Result<ObjectPtr> object = client.get(key);
  if (!object && object.error().code == Code::NotFound && key.kind == Kind::Cohort) {
    object.error().message += "; a cohort that queues only name has no object until you apply one";
  }
  if (!object || key.kind != Kind::LocalQueue) return object;
  return client.get({Kind::ClusterQueue, {}, (*object)->spec_as<LocalQueueSpec>().cluster_queue});
}

struct Edits {
  std::vector<Operation> operations;
  std::vector<std::string> descriptions;
};

Result<Edits> prepare_edits(client::Client& client, const SetOptions& options,
                            const std::vector<Key>& keys) {
  Edits edits;
  for (const Key& key : keys) {
    const Result<ObjectPtr> before = read_subject(client, key);
    SLUICE_TRY(before);
    Object after = **before;
    if (std::ranges::count(edits.operations, after.key(), &Operation::key) > 0) continue;
    if (options.priority) after.edit_spec<UnitSpec>().priority = options.priority;
    for (const ResourceQuantity& quota : options.quota) {
      SLUICE_TRY(set_quota(after, quota, options.flavor));
    }
    after.definition.edit().metadata.annotations =
        edited_annotations(after.metadata().annotations, options);
    edits.operations.emplace_back(after.key(), op::Update{after.definition},
                                  Precondition{.revision = after.revision});
    edits.descriptions.push_back(summarize(definition_differences(**before, after)));
  }
  return edits;
}

void print_edits(const Edits& edits, const api::Receipt& receipt, const WriteStyle& style) {
  if (style.format != Format::Table) return style.print_results(receipt.results);
  for (std::size_t at = 0; at < receipt.results.size(); ++at) {
    const api::OperationReceipt& result = receipt.results[at];
    print_line(result.effect == Effect::Unchanged
                   ? style.sentence(result.key, "unchanged")
                   : style.sentence(result.key, "updated") + ": " + edits.descriptions[at]);
  }
}

Result<> set_fields(const SetOptions& options, const Invocation& invocation) {
  const Result<std::vector<Key>> keys = options.targets.keys();
  SLUICE_TRY(keys);
  SLUICE_TRY(check_settable(options, *keys));
  Result<client::Client> client = connect(invocation);
  SLUICE_TRY(client);
  for (int tries = 1;; ++tries) {
    const Result<Edits> edits = prepare_edits(*client, options, *keys);
    SLUICE_TRY(edits);
    const Result<api::Receipt> receipt = client->call(options.style.request(edits->operations));
    if (!receipt && receipt.error().code == Code::Conflict && tries < set_tries_max) continue;
    SLUICE_TRY(receipt);
    print_edits(*edits, *receipt, options.style);
    return {};
  }
}

}  // namespace

Command set_command() {
  auto o = std::make_shared<SetOptions>();
  const std::vector<Option> own{
      targets_option(o->targets.words),
      {"--priority", "N", "Of a unit. Higher goes first", into(o->priority)},
      {"--quota", "AMOUNTS", "Of a queue or a cohort, as in cpu=16,memory=64Gi",
       into_quantities(o->quota), Use::Repeated},
      {"--flavor", "NAME", "Whose quota to set, if there are several", into(o->flavor)},
      {"--annotation", "KEY=VALUE", "As in sluice/owner-cap=cpu=8,memory=32Gi",
       into_annotations(o->annotations), Use::Repeated},
      {"--remove-annotation", "KEY", "As in sluice/owner-cap, which turns that rule off",
       into(o->removed_annotations), Use::Repeated},
      namespace_option(o->targets.ns)};
  return {.name = "set",
          .summary = "Change a unit's priority, a queue's quota, or annotations",
          .details =
              "A local queue stands for its cluster queue. Resources that are not named keep their "
              "quota, and a smaller quota evicts nothing.",
          .example = "sluice set train --priority 100\nsluice set queue gpus --quota cpu=16",
          .options = own + write_options(o->style),
          .uses_server = true,
          .run = [o](Invocation& invocation) { return set_fields(*o, invocation); }};
}

}  // namespace sluice::cli
