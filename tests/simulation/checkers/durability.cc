// All that was shown survives: it is in the journal that is left after every crash and failed
// write, and each start finds exactly what the journal adds up to.

#include <fmt/core.h>

#include "tests/simulation/checkers/checkers.h"

namespace sluice::test {
namespace {

struct Shown {
  Tick at = 0;
  Revision revision{};
  ObjectPtr object;  // Null if only the revision was shown.
  std::string_view how;
};

std::vector<Shown> all_shown(const History& history) {
  std::vector<Shown> shown;
  for (const Request& request : history.requests) {
    const Reply* reply = request.success();
    if (reply == nullptr) continue;
    shown.push_back({request.answered, reply->revision, nullptr, "a reply"});
    const auto* write = std::get_if<api::Transact>(&request.asked);
    if (write != nullptr && write->transaction.dry_run) continue;
    for (const ObjectPtr& object : reply->objects) {
      if (object) shown.push_back({request.answered, object->revision, object, "a reply"});
    }
  }
  for (const Subscription& watch : history.subscriptions) {
    for (const ObjectPtr& object : watch.existing) {
      shown.push_back({watch.span.ended, object->revision, object, "a watch's snapshot"});
    }
    for (const Delivery& delivery : watch.deliveries) {
      shown.push_back({delivery.heard, delivery.bookmark, nullptr, "a bookmark"});
      for (const Sighting& event : delivery.events) {
        shown.push_back({delivery.heard, event.object->revision, event.object, "an event"});
      }
    }
  }
  return shown;
}

Breach check_journal_is_a_chain(const History& history, const Timeline& timeline) {
  Revision last = history.origin.head;
  for (const storage::PastTransaction& transaction : history.journal) {
    for (const Change& change : transaction.changes) {
      const ObjectPtr before = timeline.find(change.key(), last);
      const bool goes_on =
          change.previous ? before && before->revision == change.previous->revision : !before;
      if (change.revision() != next(last) || !goes_on) {
        return fmt::format("{} does not follow revision {}", version_name(*change.object),
                           number(last));
      }
      last = change.revision();
    }
  }
  return {};
}

}  // namespace

Breach check_durability(const History& history, const Timeline& timeline) {
  if (Breach breach = check_journal_is_a_chain(history, timeline)) return breach;
  for (const Shown& shown : all_shown(history)) {
    if (shown.at > history.journal_lost) continue;
    if (shown.object && !timeline.has(*shown.object)) {
      return fmt::format("{} showed {}, which the store does not have", shown.how,
                         version_name(*shown.object));
    }
    for (const Start& start : history.starts) {
      if (start.at <= shown.at || start.found.head >= shown.revision) continue;
      return fmt::format("{} showed revision {}, and a later start found only {}", shown.how,
                         number(shown.revision), number(start.found.head));
    }
  }
  for (const Start& start : history.starts) {
    const std::string difference = timeline.difference(start.found.contents, start.found.head);
    if (difference.empty()) continue;
    return fmt::format("at a start with head {}, {}", number(start.found.head), difference);
  }
  return {};
}

}  // namespace sluice::test
