#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "engine/model/change.h"

namespace sluice {

// What an operation does to the object that it names.
namespace op {

// The status starts empty. With an empty name, `metadata.generate_name` gets a random suffix.
struct Create {
  Box<Definition> definition;
  bool create_namespace = false;  // If it is missing.
  Box<sluice::Claim> claim;       // Submits a unit already claimed.
};

// Creates the object, or replaces its spec and adds the given labels, annotations and finalizers
// to those that it has.
struct Apply {
  Box<Definition> definition;
  bool create_namespace = false;
  bool keep_suspension = false;  // Leave a queue's stop policy, or a unit's `active`, as it is.
};

// Replaces the metadata and the spec.
struct Update {
  Box<Definition> definition;
};

// Replaces the status. The engine runs the transitions that the difference implies, or refuses.
struct UpdateStatus {
  Status status;
  std::optional<List<FieldManager>> managers;  // Unchanged if absent.
};

// With finalizers, or while it is in use, the object only gets a deletion time.
struct Delete {};

// Brings back the object that had the key and this uid, as it was when it was last deleted; a unit
// without its reservation. If it is still there, its deletion is called off.
struct Undelete {
  Uid uid;

  // The server reads these from its journal, and ignores what a client gives. Null if none is kept.
  ObjectPtr last_state;
  Timestamp deleted_at;
};

// Changes nothing: the object must exist and meet the precondition.
struct Require {};

// A claimed unit is finished or released only with its epoch in the precondition, or by force.
// Force cannot vouch for a worker: Succeeded then becomes Stopped, and the message says by whom.
struct Finish {
  Text reason = "Succeeded";
  Text message;
  bool force = false;
  Text result;  // Any bytes.
  std::optional<std::int32_t> exit_code;
};

// Ends a reserved unit's attempt, and keeps the message. The unit is queued again after its
// backoff, or finishes as Failed if that was its last. One without a claim policy has only one.
struct Fail {
  Text message;
  bool final = false;  // No further attempt.
  bool force = false;
  std::optional<std::int32_t> exit_code;
};

// Queues a failed unit again, with all of its attempts.
struct Retry {
  // Its StartRule::after, if it still awaits any, so that an operation names all that it looks at.
  List<Text> after;
};

// Asks a reserved unit's owner to stop it. Its quota stays charged until the release.
struct Evict {
  Text message;
};

// Gives the reservation and any claim back. The unit waits again. One that was submitted claimed
// keeps its claim.
struct Release {
  bool force = false;
};

// Deactivates a unit, or holds a queue. A reserved unit stays charged until its release.
struct Suspend {
  bool drain = false;    // Also evict a queue's admitted units.
  bool release = false;  // Also release a unit, since nothing runs it.
};
struct Resume {};

// On a unit, a queue or an admission check. The engine supplies the time and the generation.
struct SetCondition {
  Condition condition;
};

// Reserves quota for a pending unit if it fits. What `admission` leaves empty is filled in: the
// unit's cluster queue, all of its pods, their requests, and the first flavors that fit.
struct Reserve {
  Admission admission;
};

// An admission check's verdict on a unit. The engine supplies the time and the retry count.
struct SetCheck {
  CheckState state;
};

struct SetReclaimable {
  ReclaimablePods pods;
};

// Takes an admitted, unclaimed unit that has a claim policy. If the key names a local queue, it
// takes the first there by priority and arrival, and the result is NotFound if there is none. A
// queue that is held hands out nothing.
struct Claim {
  Text holder;
  Duration lease{};
};

}  // namespace op

using Action = std::variant<op::Create, op::Apply, op::Update, op::UpdateStatus, op::Delete,
                            op::Require, op::Finish, op::Evict, op::Release, op::Suspend,
                            op::Resume, op::SetCondition, op::Reserve, op::SetCheck,
                            op::SetReclaimable, op::Claim, op::Fail, op::Retry, op::Undelete>;

// Events and leases are of no use once they have gone.
constexpr bool can_be_undeleted(Kind kind) { return kind != Kind::Event && kind != Kind::Lease; }

// Each part that is set must hold, or the transaction is refused with Conflict.
struct Precondition {
  std::optional<Revision> revision;  // Still holds if only a queue's counters have changed.
  std::optional<Uid> uid;
  std::optional<Revision> epoch;
};

struct Operation {
  Key key;  // An action's definition has the same key.
  Action action;
  Precondition precondition;

  Operation(Key target, Action what, Precondition only_if = {});
  Operation();
  Operation(const Operation& other);
  Operation(Operation&& other) noexcept;
  Operation& operator=(const Operation& other);
  Operation& operator=(Operation&& other) noexcept;
  ~Operation();
};

// The units that an operation looks at besides its own: names in the namespace of its key.
std::span<const Text> other_units_named_by(const Operation& operation);

// All operations happen, in order, or none does. Admission runs after the last.
struct Transaction {
  std::vector<Operation> operations;
  bool dry_run = false;
};

// The numbers are stored.
enum class Effect : std::uint8_t { Unchanged, Created, Updated, Deleted };

struct OperationResult {
  Effect effect = Effect::Unchanged;
  ObjectPtr object;  // As the operation left it, before any admission that followed.
};

struct Outcome {
  std::vector<OperationResult> results;  // One for each operation.
  std::vector<Change> changes;           // With consecutive revisions.
};

}  // namespace sluice
