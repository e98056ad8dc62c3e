#pragma once

#include <cstdint>
#include <optional>

#include "engine/model/list.h"
#include "engine/model/text.h"
#include "engine/model/time.h"

// Kubernetes' own kinds, which controllers expect beside the queues.
namespace sluice {

// Its phase is Terminating once it has a deletion time, and Active before.
struct NamespaceSpec {
  List<Text> finalizers;  // Kept for clients; only those in the metadata delay a deletion.

  bool operator==(const NamespaceSpec&) const = default;
};

// Of both kinds of priority class. The last two members are a PriorityClass's only.
struct PriorityClassSpec {
  std::int32_t value = 0;
  Text description;
  bool global_default = false;
  Text preemption_policy;

  bool operator==(const PriorityClassSpec&) const = default;
};

struct LeaseSpec {
  std::optional<Text> holder_identity;
  std::optional<std::int32_t> lease_duration_seconds;
  std::optional<Timestamp> acquire_time;
  std::optional<Timestamp> renew_time;
  std::optional<std::int32_t> lease_transitions;
  Text strategy;
  Text preferred_holder;

  bool operator==(const LeaseSpec&) const = default;
};

struct ObjectReference {
  Text kind;
  Text ns;
  Text name;
  Text uid;
  Text api_version;
  Text resource_version;
  Text field_path;

  bool operator==(const ObjectReference&) const = default;
};

struct EventSource {
  Text component;
  Text host;

  bool operator==(const EventSource&) const = default;
};

struct EventSeries {
  std::int32_t count = 0;
  std::optional<Timestamp> last_observed_time;

  bool operator==(const EventSeries&) const = default;
};

// In the terms of the core group; events.k8s.io has other names for the same fields.
struct EventSpec {
  ObjectReference involved_object;
  Text reason;
  Text message;
  EventSource source;
  std::optional<Timestamp> first_timestamp;
  std::optional<Timestamp> last_timestamp;
  std::int32_t count = 0;
  Text type;
  std::optional<Timestamp> event_time;
  Box<EventSeries> series;
  Text action;
  Box<ObjectReference> related;
  Text reporting_component;
  Text reporting_instance;

  bool operator==(const EventSpec&) const = default;
};

}  // namespace sluice
