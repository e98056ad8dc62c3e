#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>

#include "net/protocol/api.h"

namespace sluice::service {

// Why a node of a group that has its store cannot serve.
struct UnreadyReason {
  api::ServerState state = api::ServerState::Electing;  // Or Recovering, if no end is in sight.
  std::string reason;

  bool operator==(const UnreadyReason&) const = default;
};

// What a node is doing with its store.
namespace mode {

// There is no store that can be used, and the pipeline has no engine.
struct Unloaded {
  bool only_lost_lead = false;  // The last failure left nothing wrong or in doubt.
};
struct Alone {};
struct Following {
  std::string leader;  // Empty if it knows of none.
  std::optional<UnreadyReason> unready;
};
struct Leading {
  std::string address;
};
// A follower that is draining. Its store is intact, and it no longer reads the group's log.
struct Detached {};

}  // namespace mode

using Mode =
    std::variant<mode::Unloaded, mode::Alone, mode::Following, mode::Leading, mode::Detached>;

// The state of a server, alone or in a group. Only next_state() changes it.
//
// The stage goes from Starting to Ready, between Ready and Recovering, and from any of those to
// Draining and then Stopped. Meanwhile each load of the store takes the mode from Unloaded to
// Alone, or to Following and perhaps on to Leading. Any failure takes it back, so a leader never
// becomes a follower without loading its store again.
struct NodeState {
  bool in_group = false;
  api::ServerState stage = api::ServerState::Starting;  // Never Electing.
  Mode mode;
  std::uint64_t leads_taken = 0;
  std::string last_failure;
  Result<> exit_status;  // The first error that has stopped it.

  bool has_store() const { return !std::holds_alternative<mode::Unloaded>(mode); }
  bool leads() const { return std::holds_alternative<mode::Leading>(mode); }
  bool follows() const { return in_group && !leads(); }
  bool is_stopping() const {
    return stage == api::ServerState::Draining || stage == api::ServerState::Stopped;
  }
  // A follower may show its copy even while it is not ready.
  bool has_copy() const { return std::holds_alternative<mode::Following>(mode); }
  // It hears nothing of the group's changes, so a watch would go stale without a sign.
  bool is_cut_off() const;

  api::ServerRole role() const;
  std::string leader() const;                   // Its address, if one is known.
  const UnreadyReason* unready_reason() const;  // Of a follower, or null.
};

namespace event {

struct Loaded {};
struct LoadFailed {
  Error cause;
};
// What a follower knows of its leader has changed.
struct LeaderSeen {
  std::string leader;
  std::optional<UnreadyReason> unready;
};
struct Elected {
  std::string address;
};
struct BecameReady {};
// The store has failed or is damaged, or the node cannot go on in its group.
struct Failed {
  Error cause;
};
struct DrainAsked {};
struct Drained {};  // All is answered, and the store is about to be closed.
struct Closed {
  Result<> result;
};

}  // namespace event

using NodeEvent = std::variant<event::Loaded, event::LoadFailed, event::LeaderSeen, event::Elected,
                               event::BecameReady, event::Failed, event::DrainAsked, event::Drained,
                               event::Closed>;

// An event that does not apply to the state leaves it as it is.
NodeState next_state(NodeState state, const NodeEvent& event);

}  // namespace sluice::service
