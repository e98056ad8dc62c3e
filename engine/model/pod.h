#pragma once

#include <cstdint>
#include <optional>

#include "engine/model/labels.h"
#include "engine/model/quantity.h"
#include "engine/model/time.h"

namespace sluice {

// Any is the empty effect of a toleration.
enum class TaintEffect : std::uint8_t { Any, NoSchedule, PreferNoSchedule, NoExecute };

struct Taint {
  Text key;
  Text value;
  TaintEffect effect = TaintEffect::Any;
  std::optional<Timestamp> time_added;

  bool operator==(const Taint&) const = default;
};

enum class TolerationOperator : std::uint8_t { Equal, Exists, Lt, Gt };

struct Toleration {
  Text key;
  TolerationOperator op = TolerationOperator::Equal;
  Text value;
  TaintEffect effect = TaintEffect::Any;
  std::optional<std::int64_t> toleration_seconds;
  bool omits_operator = false;  // It is Equal because its JSON had none, and is shown without one.

  bool operator==(const Toleration&) const = default;
};

struct AffinityTerm {
  List<Requirement> match_expressions;

  bool operator==(const AffinityTerm&) const = default;
};

// What a pod says about the nodes that it may run on.
struct Placement {
  Labels node_selector;
  List<AffinityTerm> required_affinity;  // Alternatives.
  List<Toleration> tolerations;

  bool operator==(const Placement&) const = default;
};

// A pod template as it was sent, and what admission reads of it. The server derives the other
// members from `json` when a request arrives. A native client may instead leave `json` empty and
// give `requests`, from which the server writes a template.
struct PodTemplate {
  Text json;
  Decimals requests;         // Of one pod.
  Box<Placement> placement;  // Empty if the pod may run anywhere.
  // Equal for templates that differ only in key order, zero values and the spelling of
  // quantities, which is what a round trip through a Go client changes.
  std::uint64_t fingerprint = 0;
  bool request_above_limit = false;
  // The server found `json` to be of Kubernetes' types. Release 0.1.0 did not look.
  bool checked = false;

  // Without `checked`, so that writing an old template again is no change.
  bool operator==(const PodTemplate& other) const {
    return json == other.json && requests == other.requests && placement == other.placement &&
           fingerprint == other.fingerprint && request_above_limit == other.request_above_limit;
  }
};

}  // namespace sluice
