#include "net/service/watch/subscriber_index.h"

#include <algorithm>
#include <array>
#include <functional>

#include "net/service/reads.h"

namespace sluice::service {
namespace {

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
  return {shape, hash_of(shape, filter.kind.value_or(Kind{}), shape.ns ? ns->view() : "", value)};
}

void SubscriberIndex::add(const Filter& filter, Subscriber* subscriber) {
  const Route route = route_of(filter);
  auto in_use = std::ranges::find(shapes_, route.shape, &ShapeInUse::shape);
  if (in_use == shapes_.end()) in_use = shapes_.insert(in_use, {route.shape});
  ++in_use->subscribers;
  buckets_[route.hash].push_back(subscriber);
}

void SubscriberIndex::remove(const Filter& filter, Subscriber* subscriber) {
  const Route route = route_of(filter);
  const auto in_use = std::ranges::find(shapes_, route.shape, &ShapeInUse::shape);
  if (--in_use->subscribers == 0) shapes_.erase(in_use);
  const auto bucket = buckets_.find(route.hash);
  std::erase(bucket->second, subscriber);
  if (bucket->second.empty()) buckets_.erase(bucket);
}

void SubscriberIndex::find(const Change& change, std::vector<Subscriber*>& found) const {
  // Two hashes for each of the 16 shapes at most. Equal ones would find a bucket twice.
  std::array<std::size_t, 32> seen;
  std::size_t seen_count = 0;
  const auto look_up = [&](const Shape& shape, std::string_view value) {
    const std::size_t hash = hash_of(shape, change.key().kind, change.key().ns, value);
    if (std::count(seen.begin(), seen.begin() + seen_count, hash) > 0) return;
    seen[seen_count++] = hash;
    const auto bucket = buckets_.find(hash);
    if (bucket == buckets_.end()) return;
    found.insert(found.end(), bucket->second.begin(), bucket->second.end());
  };
  for (const ShapeInUse& in_use : shapes_) {
    const std::string_view value = routed_value(*change.object, in_use.shape.field);
    look_up(in_use.shape, value);
    if (!change.previous) continue;
    const std::string_view earlier = routed_value(*change.previous, in_use.shape.field);
    if (earlier != value) look_up(in_use.shape, earlier);
  }
}

}  // namespace sluice::service
