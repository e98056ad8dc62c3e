// Strict serializability: each request takes effect at one moment between its sending and its
// answer, and the answers are those of a store that serves one request at a time. A request with no
// answer may have happened or not.
//
// The journal gives the order of the writes that changed something, so nothing is searched. The
// check walks it with a model of the store. Every other request changes nothing, so it is placed at
// the first state that can explain its answer; a later one could only leave less room for others.

#include <fmt/core.h>

#include <algorithm>
#include <list>
#include <set>

#include "engine/lifecycle/operations.h"
#include "tests/simulation/checkers/checkers.h"

namespace sluice::test {
namespace {

// The engine's operations on their own: no service, store, timers or admission rounds.
class SerialStore {
 public:
  explicit SerialStore(const History& history)
      : options_{.store_id = history.store_id}, head_(history.origin.head) {
    for (const auto& [key, object] : history.origin.contents) books_.put(key, object);
  }

  Revision head() const { return head_; }

  // What the operations would do. It changes nothing.
  Result<Outcome> attempt(const Transaction& transaction, Timestamp time,
                          const Text& principal = {}, bool knows_deletions = true) {
    Draft draft(books_, head_, {.wall = time});
    Result<Outcome> outcome;
    for (Operation operation : transaction.operations) {
      if (auto* undelete = std::get_if<op::Undelete>(&operation.action)) {
        const auto known = deletions_.find(undelete->uid);
        if (knows_deletions && known != deletions_.end()) *undelete = known->second;
      }
      Written result = perform(draft, options_, Author(principal), operation);
      if (!result) {
        outcome = tl::unexpected(result.error());
        break;
      }
      outcome->results.push_back(std::move(*result));
    }
    draft.undo();
    if (outcome) outcome->changes = std::move(draft.changes());
    return outcome;
  }

  void follow(const storage::PastTransaction& transaction) {
    for (const Change& change : transaction.changes) {
      books_.put(change.key(), result_of(change) != nullptr ? change.object : nullptr);
      head_ = change.revision();
      if (change.type == ChangeType::Deleted) note_deletion(change, transaction.time);
    }
  }

 private:
  void note_deletion(const Change& change, Timestamp time) {
    Object last = *change.object;
    if (auto* unit = std::get_if<UnitStatus>(&last.status)) {
      unit->progress = change.previous->status_as<UnitStatus>().progress;
    }
    const Uid uid = last.metadata().uid;
    deletions_[uid] = {uid, std::make_shared<const Object>(std::move(last)), time};
  }

  std::map<Uid, op::Undelete> deletions_;
  EngineOptions options_;
  Books books_;
  Revision head_;
};

bool same_effects(const Reply& reply, const Outcome& outcome) {
  return std::ranges::equal(reply.effects, outcome.results, {}, {}, &OperationResult::effect);
}

bool same_results(const Reply& reply, const Outcome& outcome) {
  std::vector<ObjectPtr> objects;
  objects.reserve(outcome.results.size());
  for (const OperationResult& result : outcome.results) objects.push_back(result.object);
  return same_effects(reply, outcome) && same_versions(reply.objects, objects);
}

const api::AsOf* as_of(const Request& request) {
  if (const auto* get = std::get_if<api::Get>(&request.asked)) return &get->as_of;
  const auto* list = std::get_if<api::ListPage>(&request.asked);
  return list != nullptr ? &list->as_of : nullptr;
}

// Whether the answer tells of the state, rather than of the server.
bool tells_of_the_state(const Request& request) {
  if (!request.answer || std::holds_alternative<api::Wait>(request.asked)) return false;
  if (*request.answer) return true;
  const Code code = request.answer->error().code;
  return code != Code::Unavailable && code != Code::Timeout && code != Code::Expired &&
         code != Code::Io;
}

bool explains_read(const Timeline& timeline, Revision at, const Request& request) {
  const Reply* reply = request.success();
  if (const auto* get = std::get_if<api::Get>(&request.asked)) {
    const ObjectPtr object = timeline.find(get->key, at);
    if (reply == nullptr) return !object && request.answer->error().code == Code::NotFound;
    return same_versions(reply->objects, {&object, 1});
  }
  if (reply == nullptr || reply->revision != at) return false;
  const auto& list = std::get<api::ListPage>(request.asked);
  std::vector<ObjectPtr> page = timeline.matching(list.filter, at);
  std::erase_if(page, [&](const ObjectPtr& object) {
    return (list.from && object->key() < *list.from) ||
           (reply->next && object->key() >= *reply->next);
  });
  return same_versions(reply->objects, page);
}

class Walk {
 public:
  Walk(const History& history, const Timeline& timeline) : timeline_(timeline), store_(history) {}

  void expect(const Request& request) {
    by_name_[{request.client, request.sequence}] = &request;
    if (!tells_of_the_state(request)) return;
    unplaced_.emplace(request.answered, &request);
    unsent_.emplace(request.sent(), &request);
  }

  // Places every request that the present state explains, and those that this lets begin.
  void place_what_changes_nothing() {
    for (auto request = begun_.begin(); request != begun_.end();) {
      request = place_if_explained(**request) ? begun_.erase(request) : std::next(request);
    }
    while (!unsent_.empty() && may_begin(*unsent_.begin()->second)) {
      const Request& request = *unsent_.extract(unsent_.begin()).value().second;
      if (!place_if_explained(request)) begun_.push_back(&request);
    }
  }

  Breach place(const storage::PastTransaction& transaction) {
    const auto found = by_name_.find({transaction.origin.client, transaction.origin.sequence});
    if (found != by_name_.end()) {
      const Request& request = *found->second;
      if (!may_begin(request)) return first_unplaced();
      if (!explains_write(request, transaction)) {
        return fmt::format("{} does not give what was stored and answered after revision {}",
                           request.name(), number(store_.head()));
      }
      unplaced_.erase({request.answered, &request});
      begun_.remove(&request);
    }
    store_.follow(transaction);
    time_ = transaction.time;
    return {};
  }

  Breach first_unplaced() const {
    if (unplaced_.empty()) return {};
    const Request& request = *unplaced_.begin()->second;
    return fmt::format("no state from its sending up to revision {} explains the answer to {}: {}",
                       number(store_.head()), request.name(),
                       *request.answer ? "success" : to_string(request.answer->error()));
  }

 private:
  // Not before all that was answered before it was sent.
  bool may_begin(const Request& request) const {
    return unplaced_.empty() || request.sent() <= unplaced_.begin()->first;
  }

  bool place_if_explained(const Request& request) {
    return explains(request) && unplaced_.erase({request.answered, &request}) > 0;
  }

  bool explains(const Request& request) {
    const std::optional<Transaction> transaction = request.transaction();
    if (!transaction) return explains_read(timeline_, store_.head(), request);
    const Reply* reply = request.success();
    if (reply != nullptr && reply->revision != store_.head()) return false;
    // The store may have trimmed a deletion, and then cannot undo it.
    const bool is_missing = reply == nullptr && request.answer->error().code == Code::NotFound;
    const Result<Outcome> outcome = store_.attempt(*transaction, time_, {}, !is_missing);
    if (reply == nullptr) {
      const Error& refusal = request.answer->error();
      return !outcome && outcome.error().code == refusal.code &&
             outcome.error().message == refusal.message;
    }
    if (!outcome) return false;
    // A dry run's objects have times that are stored nowhere.
    if (transaction->dry_run) return same_effects(*reply, *outcome);
    return outcome->changes.empty() && same_results(*reply, *outcome);
  }

  // The stored transaction starts with the request's own changes; admissions follow.
  bool explains_write(const Request& request, const storage::PastTransaction& stored) {
    const std::optional<Transaction> transaction = request.transaction();
    if (!transaction || transaction->dry_run) return false;
    const Result<Outcome> outcome =
        store_.attempt(*transaction, stored.time, stored.origin.principal);
    if (!outcome || outcome->changes.empty()) return false;
    const auto same = [](const Change& one, const Change& other) {
      return one.type == other.type && *one.object == *other.object;
    };
    if (std::ranges::mismatch(outcome->changes, stored.changes, same).in1 !=
        outcome->changes.end()) {
      return false;
    }
    if (!request.answer) return true;
    const Reply* reply = request.success();
    return reply != nullptr && reply->revision == stored.changes.back().revision() &&
           same_results(*reply, *outcome);
  }

  const Timeline& timeline_;
  SerialStore store_;
  Timestamp time_;
  std::map<std::pair<Uid, std::uint64_t>, const Request*> by_name_;
  std::set<std::pair<Tick, const Request*>> unplaced_;  // By the time of the answer.
  std::set<std::pair<Tick, const Request*>> unsent_;    // By the time of sending.
  std::list<const Request*> begun_;
};

}  // namespace

Breach check_serializability(const History& history, const Timeline& timeline) {
  Walk walk(history, timeline);
  for (const Request& request : history.requests) {
    const api::AsOf* point = as_of(request);
    if (point == nullptr || std::holds_alternative<std::monostate>(*point)) {
      walk.expect(request);
    } else if (const auto* past = std::get_if<Revision>(point);
               past != nullptr && tells_of_the_state(request) &&
               !explains_read(timeline, *past, request)) {
      return fmt::format("{} does not show revision {} as it was", request.name(), number(*past));
    }
  }
  for (const storage::PastTransaction& transaction : history.journal) {
    walk.place_what_changes_nothing();
    if (Breach breach = walk.place(transaction)) return breach;
  }
  walk.place_what_changes_nothing();
  return walk.first_unplaced();
}

}  // namespace sluice::test
