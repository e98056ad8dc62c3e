#include "tools/manifests/queue_tree.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "engine/model/syntax.h"

namespace sluice::manifests {
namespace {

using codec::Json;

constexpr int queue_depth_max = 32;
// Every unit asks for pods once they are counted, so one Queue's limit must not bound the others.
constexpr Amount pod_capacity_default = 1'000'000;

Amounts read_amounts(const Cursor& map) {
  if (map && !map.json().is_object()) map.refuse("must be a map from resources to quantities");
  Amounts amounts;
  for (const Json::Member& member : map.json().members()) {
    const std::optional<Decimal> value = parse_decimal(member.value.text());
    if (value && value->nanos >= 0) {
      add_to(amounts, member.name, to_amount(member.name, *value));
    } else {
      map.entry(member.name).refuse("must be a quantity of 0 or more");
    }
  }
  return amounts;
}

Json amounts_json(const Amounts& amounts) {
  Json map = Json::object();
  for (const auto& [name, amount] : amounts)
    map.set(name, Json::string(format_amount(name, amount)));
  return map;
}

Json record_of_queue(const QueueNode& node) {
  return Json::object({{"parent", Json::string(node.parent)},
                       {"weight", Json::integer(node.weight)},
                       {"deserved", amounts_json(node.deserved)},
                       {"guarantee", Json::object({{"resource", amounts_json(node.guarantee)}})},
                       {"capability", amounts_json(node.capability)},
                       {"dequeueStrategy", Json::string(node.is_strict ? "fifo" : "traverse")}});
}

std::optional<Amount> amount_in(const Amounts& amounts, const Text& resource) {
  const ResourceAmount* found = find_named(amounts, resource);
  return found == nullptr ? std::nullopt : std::optional(found->amount);
}

tl::unexpected<Error> fault_of_queue(const Text& name, std::string message) {
  return tl::unexpected(Error{.code = Code::Invalid,
                              .message = std::move(message),
                              .subject = Key{Kind::Cohort, {}, name}});
}

class QueueConverter {
 public:
  explicit QueueConverter(QueueTree tree) : tree_(std::move(tree)) {}

  Result<std::map<Key, Json>> run() {
    std::set<Text> parents{root_queue};
    for (const auto& [name, node] : tree_) parents.insert(node.parent);
    for (const Text& name : parents) tree_[name].has_cohort = true;
    for (const auto& [name, node] : tree_) {
      SLUICE_TRY(require_way_to_root(name));
      if (name != root_queue) children_[node.parent].push_back(name);
      for (const Amounts* amounts : {&node.deserved, &node.guarantee, &node.capability}) {
        for (const ResourceAmount& each : *amounts) resources_.insert(each.name);
      }
    }
    SLUICE_TRY(convert(root_queue));
    return std::move(objects_);
  }

 private:
  Result<> require_way_to_root(const Text& name) const {
    Text above = name;
    for (int depth = 0; depth <= queue_depth_max; ++depth, above = tree_.at(above).parent) {
      if (above == root_queue) return {};
    }
    return fault_of_queue(
        name, fmt::format("its parents form a circle, or are more than {}", queue_depth_max));
  }

  // What the node and those below it own together, before the needs of those are known.
  Amount wanted_by(const Text& name, const Text& resource) const {
    const QueueNode& node = tree_.at(name);
    const std::optional<Amount> most = amount_in(node.capability, resource);
    const std::optional<Amount> deserved = amount_in(node.deserved, resource);
    // Without a capacity there is nothing to borrow, so a limit is all that says what it may use.
    const bool has_pool =
        resource == "pods" || amount_in(tree_.at(root_queue).capability, resource).has_value();
    if (name == root_queue && !most && has_pool) return pod_capacity_default;
    if (most && (name == root_queue || (!deserved && !has_pool))) return *most;
    return std::max(std::min(deserved.value_or(0), most.value_or(unlimited)),
                    amount_in(node.guarantee, resource).value_or(0));
  }

  // Returns what the node and those below it own together.
  Result<Amounts> convert(const Text& name) {
    Amounts below;
    for (const Text& child : children_[name]) {
      const Result<Amounts> owned = convert(child);
      SLUICE_TRY(owned);
      for (const ResourceAmount& each : *owned) add_to(below, each.name, each.amount);
    }
    const QueueNode& node = tree_.at(name);
    Amounts totals;
    List<Json> quotas;
    List<Json> no_quotas;
    for (const Text& resource : resources_) {
      const auto text = [&](Amount amount) {
        return Json::string(format_amount(resource, amount));
      };
      const Amount of_children = amount_in(below, resource).value_or(0);
      const Amount total = std::max(wanted_by(name, resource), of_children);
      const std::optional<Amount> most = amount_in(node.capability, resource);
      if (most && *most < total) return overdrawn(name, resource, total, *most);
      add_to(totals, resource, total);
      Json quota = Json::object({{"name", Json::string(resource)}, {"nominalQuota", text(0)}});
      no_quotas.push_back(quota);
      quota.set("nominalQuota", text(total - of_children));
      if (name != root_queue) {
        if (most) quota.set("borrowingLimit", text(*most - total));
        const Amount kept = amount_in(node.guarantee, resource).value_or(0);
        if (kept > 0) quota.set("lendingLimit", text(total - kept));
      }
      quotas.push_back(std::move(quota));
    }
    if (!node.has_cohort) {
      add_cluster_queue(name, node.parent, node.weight, quotas);
      return totals;
    }
    Json& spec = add_object({Kind::Cohort, {}, name}, node.weight, quotas);
    if (name != root_queue) spec.set("parentName", Json::string(node.parent));
    if (node.has_cluster_queue) add_cluster_queue(name, name, 1, no_quotas);
    return totals;
  }

  static tl::unexpected<Error> overdrawn(const Text& name, const Text& resource, Amount total,
                                         Amount most) {
    const std::string what =
        name == root_queue ? "the capacity" : "the capability of " + quote(name);
    return fault_of_queue(name, fmt::format("the queues are entitled to {} of {}, but {} is {}",
                                            format_amount(resource, total), quote(resource), what,
                                            format_amount(resource, most)));
  }

  void add_cluster_queue(const Text& name, const Text& cohort, std::int32_t weight,
                         const List<Json>& quotas) {
    add_object({Kind::ClusterQueue, {}, name}, weight, quotas)
        .set("cohortName", Json::string(cohort))
        .set("namespaceSelector", Json::object())
        .set("queueingStrategy",
             Json::string(tree_.at(name).is_strict ? "StrictFIFO" : "BestEffortFIFO"))
        .set("preemption", Json::object({{"reclaimWithinCohort", Json::string("Any")}}));
  }

  // Returns its spec.
  Json& add_object(const Key& key, std::int32_t weight, const List<Json>& quotas) {
    Json& object = objects_[key] = document_for(key);
    object.edit("metadata")
        .edit("annotations")
        .set(queue_record, Json::string(to_string(record_of_queue(tree_.at(key.name)))));
    Json& spec = object.edit("spec");
    spec.edit("fairSharing").set("weight", Json::string(std::to_string(weight)));
    if (quotas.empty()) return spec;
    List<Json> covered;
    for (const Json& quota : quotas) covered.push_back(quota["name"]);
    const Json flavor =
        Json::object({{"name", Json::string(queue_flavor)}, {"resources", Json::array(quotas)}});
    const Json group = Json::object(
        {{"coveredResources", Json::array(covered)}, {"flavors", Json::array({flavor})}});
    return spec.set("resourceGroups", Json::array({group}));
  }

  QueueTree tree_;
  std::map<Text, std::vector<Text>> children_;
  std::set<Text> resources_;
  std::map<Key, Json> objects_;
};

}  // namespace

void read_queue_spec(const Cursor& spec, QueueNode& node) {
  const Text parent = spec["parent"].text();
  node.parent = parent.empty() ? Text(root_queue) : parent;
  node.weight = std::max(1, spec["weight"].count().value_or(1));  // Volcano reads 0 as absent.
  node.deserved = read_amounts(spec["deserved"]);
  node.guarantee = read_amounts(spec["guarantee"]["resource"]);
  node.capability = read_amounts(spec["capability"]);
  const Text strategy = spec["dequeueStrategy"].text();
  node.is_strict = strategy == "fifo";
  if (!strategy.empty() && !is_among_words(strategy, "fifo traverse")) {
    spec["dequeueStrategy"].refuse("must be fifo or traverse");
  }
}

Json document_for(const Key& key) {
  Json document = Json::object({{"apiVersion", Json::string(api_version(key.kind))},
                                {"kind", Json::string(info(key.kind).name)}});
  document.edit("metadata").set("name", Json::string(key.name));
  if (!key.ns.empty()) document.edit("metadata").set("namespace", Json::string(key.ns));
  return document;
}

Result<std::map<Key, Json>> objects_for(QueueTree tree) {
  return QueueConverter(std::move(tree)).run();
}

}  // namespace sluice::manifests
