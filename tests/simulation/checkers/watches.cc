// Watches have no gap or repeat: each hears a prefix of the journal's matching changes, in whole
// transactions. It has heard all of them by a bookmark or a rest, and expires only with cause.

#include <fmt/core.h>

#include <algorithm>

#include "tests/simulation/checkers/checkers.h"

namespace sluice::test {
namespace {

using Events = std::vector<Sighting>;

std::optional<api::Sight> sight_through(const Filter& filter, const Change& change) {
  const bool was_in = change.previous && matches(filter, *change.previous);
  if (!matches(filter, *change.object)) {
    return was_in ? std::optional(api::Sight::Left) : std::nullopt;
  }
  if (change.type == ChangeType::Created) return api::Sight::Created;
  if (change.type == ChangeType::Updated) return was_in ? api::Sight::Updated : api::Sight::Entered;
  return was_in ? std::optional(api::Sight::Deleted) : std::nullopt;
}

std::vector<Events> events_due(const History& history, const Filter& filter, Revision after) {
  std::vector<Events> due;
  for (const storage::PastTransaction& transaction : history.journal) {
    Events events;
    for (const Change& change : transaction.changes) {
      if (change.revision() <= after) continue;
      if (const auto sight = sight_through(filter, change))
        events.push_back({*sight, change.object});
    }
    if (!events.empty()) due.push_back(std::move(events));
  }
  return due;
}

bool same_events(const Events& heard, const Events& due) {
  return std::ranges::equal(heard, due, [](const Sighting& one, const Sighting& other) {
    return one.sight == other.sight && one.object->revision == other.object->revision;
  });
}

Breach check_start(const Subscription& watch, const Timeline& timeline) {
  const Revision start = *watch.started;
  if (!timeline.reaches(start)) return "starts at a revision that this store never had";
  if (!watch.asked.snapshot) {
    return watch.asked.after.value_or(start) == start ? Breach() : "was asked to start elsewhere";
  }
  if (same_versions(watch.existing, timeline.matching(watch.asked.filter, start))) return {};
  return "has a snapshot that is not the state at its start";
}

Breach check_deliveries(const Subscription& watch, const History& history) {
  const std::vector<Events> due = events_due(history, watch.asked.filter, *watch.started);
  auto owed = due.begin();
  const auto lacks_up_to = [&](Revision revision) {
    return owed != due.end() && owed->front().object->revision <= revision;
  };
  auto rest = std::ranges::upper_bound(history.rests, watch.span.begun, {}, &Rest::at);
  const auto lacks_at_a_rest_before = [&](Tick moment) {
    for (; rest != history.rests.end() && rest->at < moment; ++rest) {
      if (lacks_up_to(rest->head)) return true;
    }
    return false;
  };
  const auto missed = [&] { return "has missed " + version_name(*owed->front().object); };

  Revision position = *watch.started;
  for (const Delivery& delivery : watch.deliveries) {
    if (lacks_at_a_rest_before(delivery.heard) || lacks_up_to(delivery.bookmark)) return missed();
    if (delivery.events.empty()) {
      if (delivery.bookmark < position) return "has a bookmark that goes back";
      position = delivery.bookmark;
      continue;
    }
    if (owed == due.end() || !same_events(delivery.events, *owed)) {
      return fmt::format("hears {} events from {}, which are not the next transaction's",
                         delivery.events.size(), version_name(*delivery.events.front().object));
    }
    position = owed++->back().object->revision;
  }
  if (lacks_at_a_rest_before(watch.span.ended)) return missed();
  if (watch.expired_below && position >= *watch.expired_below) return "expires at a kept revision";
  return {};
}

Breach check_unstarted(const Subscription& watch, const Timeline& timeline) {
  if (!watch.deliveries.empty()) return "has events before its start";
  const std::optional<Revision> after = watch.asked.snapshot ? std::nullopt : watch.asked.after;
  if (watch.expired_below && after >= watch.expired_below && timeline.reaches(*after)) {
    return "is refused a kept revision";
  }
  return {};
}

}  // namespace

Breach check_watches(const History& history, const Timeline& timeline) {
  for (const Subscription& watch : history.subscriptions) {
    Breach breach = watch.started ? check_start(watch, timeline) : check_unstarted(watch, timeline);
    if (!breach && watch.started) breach = check_deliveries(watch, history);
    if (breach) return fmt::format("the watch opened at tick {} {}", watch.span.begun, *breach);
  }
  return {};
}

}  // namespace sluice::test
