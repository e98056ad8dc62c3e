#include "net/service/watch/subscriber_index.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "net/service/reads.h"
#include "net/service/watch/subscriber.h"

namespace sluice::service {
namespace {

// These bound what one watch adds to the tree. What its selector demands beyond them is left to the
// filter.
constexpr std::size_t label_steps_max = 16;
constexpr std::size_t paths_max = 128;

std::size_t hash_of_key(std::string_view key) { return std::hash<std::string_view>()(key); }

std::size_t hash_of_label(std::size_t key_hash, std::string_view value) {
  return key_hash * 31 + std::hash<std::string_view>()(value);
}

std::string_view routed_value(const Object& object, std::optional<Field> field) {
  if (field == Field::Name) return object.key().name;
  if (!field || object.kind() != Kind::Unit) return {};
  if (field == Field::QueueName) return object.spec_as<UnitSpec>().queue_name;
  const Box<Admission>& admission = object.status_as<UnitStatus>().admission;
  return admission ? admission->cluster_queue.view() : std::string_view();
}

}  // namespace

std::size_t SubscriberIndex::hash_of(const Shape& shape, Kind kind, std::string_view ns,
                                     std::string_view value) {
  const std::hash<std::string_view> hash;
  std::size_t mixed = shape.kind ? static_cast<std::size_t>(kind) + 1 : 0;
  mixed = mixed * 31 + (shape.ns ? hash(ns) : 0);
  if (shape.field) mixed = (mixed * 31 + hash(value)) * 31 + static_cast<std::size_t>(*shape.field);
  return mixed;
}

SubscriberIndex::Route SubscriberIndex::route_of(const Filter& filter) {
  const Text* const ns = required_value(filter, Field::Namespace);
  Shape shape{.kind = filter.kind.has_value(), .ns = ns != nullptr};
  std::string_view value;
  for (const Field field : {Field::ClusterQueue, Field::QueueName, Field::Name}) {  // Best last.
    if (const Text* const required = required_value(filter, field)) {
      shape.field = field;
      value = *required;
    }
  }
  Route route{shape, steps_of(filter.labels)};
  route.steps.insert(route.steps.begin(), Step{hash_of(shape, filter.kind.value_or(Kind{}),
                                                       shape.ns ? ns->view() : "", value)});
  return route;
}

std::vector<SubscriberIndex::Step> SubscriberIndex::steps_of(const LabelSelector& selector) {
  std::vector<Step> steps;
  for (const Label& label : selector.match_labels) {
    steps.push_back({hash_of_label(hash_of_key(label.name), label.value)});
  }
  for (const Requirement& requirement : selector.match_expressions) {
    // An object without the label meets these.
    if (requirement.op == Operator::NotIn || requirement.op == Operator::DoesNotExist) continue;
    const std::size_t key = hash_of_key(requirement.key);
    Step& step = steps.emplace_back();
    if (requirement.op == Operator::In && requirement.values.size() <= paths_max) {
      for (const Text& value : requirement.values) step.push_back(hash_of_label(key, value));
      std::ranges::sort(step);
      step.erase(std::unique(step.begin(), step.end()), step.end());
    }
    if (step.empty()) step.push_back(key);  // The label must at least exist.
  }

  // Paths branch as late as they can, and the order in which a selector is written does not count.
  std::ranges::sort(steps, [](const Step& a, const Step& b) {
    return a.size() != b.size() ? a.size() < b.size() : a < b;
  });
  std::size_t kept = 0;
  for (std::size_t paths = 1; kept < std::min(steps.size(), label_steps_max); ++kept) {
    paths *= steps[kept].size();
    if (paths > paths_max) break;
  }
  steps.resize(kept);
  return steps;
}

void SubscriberIndex::add(Subscriber& subscriber) {
  const Route route = route_of(subscriber.request.filter);
  auto in_use = std::ranges::find(shapes_, route.shape, &ShapeInUse::shape);
  if (in_use == shapes_.end()) in_use = shapes_.insert(in_use, {route.shape});
  ++in_use->subscribers;
  add_below(root_, route.steps, subscriber);
}

void SubscriberIndex::add_below(Node& node, std::span<const Step> steps, Subscriber& subscriber) {
  if (steps.empty()) return node.subscribers.push_back(&subscriber);
  for (const std::size_t hash : steps.front()) {
    std::unique_ptr<Node>& child = node.children[hash];
    if (!child) child = std::make_unique<Node>();
    add_below(*child, steps.subspan(1), subscriber);
  }
}

void SubscriberIndex::remove(Subscriber& subscriber) {
  const Route route = route_of(subscriber.request.filter);
  const auto in_use = std::ranges::find(shapes_, route.shape, &ShapeInUse::shape);
  if (--in_use->subscribers == 0) shapes_.erase(in_use);
  remove_below(root_, route.steps, subscriber);
}

void SubscriberIndex::remove_below(Node& node, std::span<const Step> steps,
                                   Subscriber& subscriber) {
  if (steps.empty()) {
    std::erase(node.subscribers, &subscriber);
    return;
  }
  for (const std::size_t hash : steps.front()) {
    Node& child = *node.children.at(hash);
    remove_below(child, steps.subspan(1), subscriber);
    if (child.subscribers.empty() && child.children.empty()) node.children.erase(hash);
  }
}

void SubscriberIndex::find(const Change& change, std::vector<Subscriber*>& found) {
  ++searches_;
  const Key& key = change.key();
  const Object& object = *change.object;
  const Object* const previous = change.previous.get();
  for (const ShapeInUse& in_use : shapes_) {
    const Shape& shape = in_use.shape;
    const std::string_view value = routed_value(object, shape.field);
    find_below(root_, hash_of(shape, key.kind, key.ns, value), object, found);
    if (previous == nullptr) continue;
    // Versions that share their definition have the same labels.
    const std::string_view earlier = routed_value(*previous, shape.field);
    if (earlier != value || previous->definition.get() != object.definition.get()) {
      find_below(root_, hash_of(shape, key.kind, key.ns, earlier), *previous, found);
    }
  }
}

void SubscriberIndex::find_below(const Node& parent, std::size_t step, const Object& object,
                                 std::vector<Subscriber*>& found) const {
  const auto child = parent.children.find(step);
  if (child == parent.children.end()) return;
  const Node& node = *child->second;
  for (Subscriber* const subscriber : node.subscribers) {
    if (std::exchange(subscriber->found_by_search, searches_) != searches_) {
      found.push_back(subscriber);
    }
  }
  if (node.children.empty()) return;
  for (const Label& label : object.metadata().labels) {
    const std::size_t key = hash_of_key(label.name);
    find_below(node, key, object, found);
    find_below(node, hash_of_label(key, label.value), object, found);
  }
}

}  // namespace sluice::service
