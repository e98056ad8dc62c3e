#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "net/protocol/api.h"
#include "storage/snapshot.h"

// What was seen of one incarnation of a store, from outside: by its clients, by whoever runs its
// server, and by a reader of its journal. Nothing here needs a simulator; a part that a test cannot
// observe stays empty.
namespace sluice::test {

// A moment on the observer's one clock. Only the order counts.
using Tick = std::uint64_t;
inline constexpr Tick never = std::numeric_limits<Tick>::max();

using Contents = std::map<Key, ObjectPtr>;

enum class Ending : std::uint8_t {
  Open,
  Answered,    // For a watch: the server said why it ends.
  TurnedAway,  // Unavailable.
  InDoubt,     // OutcomeUnknown.
  HungUp,      // The client closed the connection.
  Dropped,     // The server went away without an answer.
};

// The duration of a request on one connection, or of a watch.
struct Span {
  Tick begun = 0;
  Tick ended = never;
  Ending ending = Ending::Open;
};

struct Reply {
  Revision revision{};             // Of a receipt or a page.
  std::vector<ObjectPtr> objects;  // For a write, one for each operation.
  std::vector<Effect> effects;     // Likewise.
  std::optional<Key> next;         // Of a page.
};

inline Reply to_reply(const ObjectPtr& object) { return {.objects = {object}}; }
inline Reply to_reply(const api::Page& page) {
  return {page.revision, page.objects, {}, page.next};
}

// The service's or the client's.
template <class Receipt>
Reply to_reply(const Receipt& receipt) {
  Reply reply{receipt.revision};
  for (const auto& result : receipt.results) {
    reply.effects.push_back(result.effect);
    reply.objects.push_back(result.object);
  }
  return reply;
}

// One request, however often it was sent.
struct Request {
  Uid client;
  std::uint64_t sequence = 0;
  std::variant<api::Transact, api::ClaimNext, api::Get, api::ListPage, api::Wait> asked;
  std::vector<Span> attempts;           // At least one.
  std::optional<Result<Reply>> answer;  // Empty if the client never learnt the outcome.
  Tick answered = never;

  Tick sent() const { return attempts.front().begun; }
  const Reply* success() const { return answer && *answer ? &**answer : nullptr; }
  std::optional<Transaction> transaction() const;  // Empty for a read.
  std::string name() const;
};

struct Sighting {
  api::Sight sight = api::Sight::Existing;
  ObjectPtr object;
};

// The events of one transaction, or a bookmark.
struct Delivery {
  Tick heard = 0;
  std::vector<Sighting> events;
  Revision bookmark{};
};

struct Subscription {
  api::Watch asked;
  Span span;
  std::vector<ObjectPtr> existing;  // Its snapshot.
  std::optional<Revision> started;
  std::vector<Delivery> deliveries;
  std::optional<Revision> expired_below;  // If it ended as Expired: the store's floor then.
};

// What a store held when it was opened or restored.
struct Found {
  Revision head{};
  Contents contents;
};

struct Start {
  Tick at = 0;
  Found found;
};

// The server ended by itself or was asked to; it did not crash.
struct Stop {
  Tick asked = never;
  Tick stopped = 0;
  Result<> result;
  bool disk_failed = false;  // Since this process started.
};

// Faults and input had stopped, every subscriber was reading, and the server had had ample time.
struct Rest {
  Tick at = 0;
  bool ready = false;
  Revision head{};
  std::optional<Revision> head_after_restart;  // If it was restarted there and then, in no time.
};

// A long time with no input and no deadline.
struct IdlePeriod {
  std::uint64_t wake_ups = 0;
  std::uint64_t disk_calls = 0;
};

struct Backup {
  Tick asked = 0;
  Result<Revision> head;
};

// It ends the incarnation.
struct Restore {
  std::optional<Revision> asked;  // The newest state if absent.
  Revision revision{};            // Of the state that it says it has restored.
  Uid store_id;
  Result<Found> found;
};

// One bit was flipped in a copy of a stopped store, whose mark was at its head.
struct Damage {
  std::string file;
  Revision head{};
  Result<Found> opened;
  bool files_changed = false;
};

struct History {
  Uid store_id;
  Found origin;
  // Every transaction after the origin that the store holds or has trimmed. It is the order in
  // which the server claims that things happened; the checkers hold it to that claim.
  std::vector<storage::PastTransaction> journal;
  Tick journal_lost = never;  // If it could not be read to its end: when it last was.

  std::vector<Request> requests;
  std::vector<Subscription> subscriptions;
  std::vector<Start> starts;
  std::vector<Stop> stops;
  std::vector<Rest> rests;
  std::vector<IdlePeriod> idle_periods;
  std::vector<Backup> backups;
  std::optional<Restore> restore;
  std::vector<Damage> damages;
  std::vector<std::string> findings;  // Of `sluice store verify`, whenever it was run.

  Revision head() const;

  // Brings the journal to the snapshot's head, forward or back. Call it at each start, and before
  // the store trims what has not been read.
  Result<> read_journal(storage::Snapshot& snapshot);
};

Result<Found> read_contents(storage::Snapshot& snapshot);

}  // namespace sluice::test
