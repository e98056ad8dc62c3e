#pragma once

#include <optional>
#include <span>
#include <vector>

#include "engine/model/filter.h"
#include "net/protocol/api.h"

// A unit's history as Events, which is how `kubectl describe` shows it. They are not stored.
namespace sluice::kube {

// The unit that a filter on Events singles out with involvedObject, if it does.
std::optional<Key> involved_unit(const Filter& filter);

// An Event for each entry that is a transition, if the filter matches that Event.
std::vector<ObjectPtr> transition_events(std::span<const api::HistoryEntry> history,
                                         const Filter& filter);

}  // namespace sluice::kube
