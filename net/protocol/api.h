#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "engine/model/filter.h"
#include "engine/model/foresight.h"
#include "engine/model/transaction.h"
#include "engine/model/usage.h"

// The requests of the native protocol, each with its `Reply`. A reply shows only what is durable.
namespace sluice::api {

// What one operation did. The figures are the object's as the operation left it, before any
// admission that followed.
struct OperationReceipt {
  Effect effect = Effect::Unchanged;
  Key key;  // With a generated name filled in; for a claim, the unit's.
  Uid uid;
  Revision revision{};
  Revision epoch{};  // Of a unit that has been reserved or claimed.
  ObjectPtr object;  // Only if it was asked for.
};

struct Receipt {
  Revision revision{};  // The head after the transaction and the admissions that it included.
  std::vector<OperationReceipt> results;  // One for each operation.
  std::vector<Change> changes;            // What a dry run would change, without `previous`.
};

// Transactions of one client are applied in the order in which they were sent.
struct Transact {
  using Reply = Receipt;
  Transaction transaction;
  bool return_objects = false;
};

// The newest state, the one at a revision, or the one at a time. Expired if that is not kept.
using AsOf = std::variant<std::monostate, Revision, Timestamp>;

struct Get {
  using Reply = ObjectPtr;  // Never null: a missing object is NotFound.
  Key key;
  AsOf as_of;
};

// In key order. A page may be short, or even empty, and still have a next.
struct Page {
  Revision revision{};
  std::vector<ObjectPtr> objects;
  std::optional<Key> next;
};

// To go on after a page, repeat the request with its revision as `as_of` and its `next` as `from`.
struct ListPage {
  using Reply = Page;
  Filter filter;
  AsOf as_of;
  std::optional<Key> from;
  std::uint32_t limit = 0;  // Zero leaves it to the server.
};

struct ConditionGoal {
  Text type;
  Truth status = Truth::True;
};
struct DeletionGoal {};

// A unit that has passed through Reserved or Admitted and is admitted or finished meets that goal.
using Goal = std::variant<Phase, ConditionGoal, DeletionGoal>;

// Answers with the first version that meets the goal; for a deletion, with the last one, or null if
// there was none. Otherwise: Timeout; NotFound if the object is missing or goes; Conflict if a unit
// finishes without meeting a goal that is a phase.
struct Wait {
  using Reply = ObjectPtr;
  Key key;
  Goal goal;
  std::optional<Duration> timeout;  // If absent, it waits for ever.
};

// Claims that unit, or the next one of that local queue, as soon as it can. Timeout if it cannot.
struct ClaimNext {
  using Reply = Receipt;  // With a result for each unit, which has that as its object.
  Key key;
  op::Claim claim;
  std::optional<Duration> timeout;  // Zero takes only what is there; if absent, it waits for ever.
  std::uint32_t count = 1;          // It takes up to this many, as soon as there is one.
};

// Gives the claim a full lease, without a write. Conflict if the claim has ended.
struct Renew {
  using Reply = Phase;  // Evicting tells the holder to stop.
  Key unit;
  Revision epoch{};
  // The claim then lasts while this connection is open, and for a lease after that. Only a server
  // on the same machine that is not part of a group does this; any other just renews.
  bool attach = false;
};

struct Position {
  ObjectPtr unit;
  std::size_t in_cluster_queue = 0;  // Both count from 0.
  std::size_t in_local_queue = 0;
};

// The queued units of a cluster queue or a local queue, in admission order. A reply may be short:
// only an empty one marks the end.
struct Positions {
  using Reply = std::vector<Position>;
  Key queue;
  std::uint64_t offset = 0;
  std::uint32_t limit = 0;  // Zero leaves it to the server.
};

struct HistoryEntry {
  Change change;  // A reply has no `previous`.
  Timestamp time;
  Text principal;  // Empty for a step of the engine's own, whoever set it off.
};

struct HistoryPage {
  std::vector<HistoryEntry> entries;
  bool more = false;  // There are older ones: ask again, before the first entry's revision.
};

// The newest kept changes of every object that has had the key. A page has the oldest first.
struct History {
  using Reply = HistoryPage;
  Key key;
  std::optional<Revision> before;
  std::uint32_t limit = 0;  // Zero leaves it to the server.
};

struct DeletionPage {
  std::vector<HistoryEntry> entries;  // Oldest first. It may be empty, and still have more.
  Revision first{};                   // What `since` came to.
  Revision next{};                    // The `since` of the next page.
  bool more = false;                  // The journal goes on.
};

// The changes that deleted a matching object, or first asked for that: what op::Undelete can undo.
// Expired unless all from `since` on are kept.
struct Deletions {
  using Reply = DeletionPage;
  Filter filter;
  AsOf since;  // The first revision or time that counts. By default, all that is kept.
  bool with_expired = false;  // Also of the finished units whose retention had ended.
};

struct BackupReceipt {
  Revision revision{};  // The backup's head.
  std::uint64_t bytes = 0;
};

// The client's timeout does not apply: it takes as long as it takes.
struct Backup {
  using Reply = BackupReceipt;
  std::string directory;  // On the server's machine.
};

// TooLarge if the range takes too long to read, or has too many totals for one reply.
struct Usage {
  using Reply = UsageReport;
  UsageQuery query;
};

// Why a unit waits, what would admit it, and when it will start.
struct Explain {
  using Reply = Explanation;
  Key unit;
  bool thorough = false;  // Look as far ahead as the two below do, which may take a second.
};

// The start estimates of the cohort tree that a local queue or a cluster queue belongs to.
struct Estimate {
  using Reply = Estimates;
  Key queue;
};

// What applying the files, one after another, would do to units. It changes nothing. A refusal's
// `operation` counts the objects of all files.
struct WhatIf {
  using Reply = Consequences;
  std::vector<Manifest> files;
  // These follow the files. They may create or apply objects, and delete units.
  std::vector<Transaction> transactions;
};

// The numbers travel in the protocol.
enum class ServerState : std::uint8_t { Starting, Ready, Recovering, Draining, Stopped, Electing };
enum class ServerRole : std::uint8_t { Alone, Leader, Follower };

struct ServerStatus {
  ServerState state = ServerState::Starting;
  std::string reason;        // Why it is not ready, in one line.
  Uid store_id;              // These three are as last known, and empty before the first start.
  Revision head{};           // The newest durable revision.
  Revision floor{};          // The oldest that can be read or watched from.
  std::string http_address;  // HOST:PORT of the Kubernetes API, if that is served.
  bool http_tls = false;
  ServerRole role = ServerRole::Alone;
  std::string leader;  // HOST:PORT of its group's leader, if it knows of one.
  // The caller's, which owns the units that it creates, and the namespaces that it is limited to.
  Text identity;
  std::vector<Text> namespaces;
};

struct GetStatus {
  using Reply = ServerStatus;
};

struct Watch {
  Filter filter;
  // Every change after this revision. If absent: every change from now on.
  std::optional<Revision> after;
  // First the matching objects as they are now, then every later change. `after` is not read.
  bool snapshot = false;
  // Otherwise an event leaves out the metadata and the spec if its change did not touch them.
  bool whole_objects = false;
};

// What a change means to one watch. The numbers travel in the protocol.
enum class Sight : std::uint8_t {
  Existing,  // Part of the snapshot.
  Created,
  Entered,  // An update made the object match the filter.
  Updated,
  Left,  // An update or a deletion, and only the earlier version matches.
  Deleted,
};

}  // namespace sluice::api
