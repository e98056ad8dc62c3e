#include "net/service/node/state.h"

#include <utility>

namespace sluice::service {
namespace {

using api::ServerState;

bool is_retry_useless(const Error& error) {
  return error.code == Code::Damaged || error.code == Code::Invalid;
}

struct StateChange {
  NodeState& state;

  void stop(const Result<>& status) const {
    if (state.exit_status) state.exit_status = status;
    if (state.is_stopping()) return;
    state.stage = ServerState::Draining;
    // A leader keeps the lead until what it has accepted is durable.
    if (state.has_copy()) state.mode = mode::Detached{};
  }

  void operator()(const event::Loaded&) const {
    if (state.is_stopping() || state.has_store()) return;
    if (state.in_group) {
      state.mode =
          mode::Following{{}, UnreadyReason{ServerState::Electing, "it is looking for the leader"}};
    } else {
      state.mode = mode::Alone{};
    }
  }

  // A start waits only for what a Timeout stands for: etcd, or another node.
  void operator()(const event::LoadFailed& failed) const {
    if (state.is_stopping()) return;
    if (is_retry_useless(failed.cause) ||
        (state.stage == ServerState::Starting && failed.cause.code != Code::Timeout)) {
      return stop(tl::unexpected(failed.cause));
    }
    state.last_failure = failed.cause.message;
  }

  void operator()(const event::LeaderSeen& seen) const {
    if (state.has_copy()) state.mode = mode::Following{seen.leader, seen.unready};
  }

  void operator()(const event::Elected& elected) const {
    if (!state.has_copy()) return;
    state.mode = mode::Leading{elected.address};
    ++state.leads_taken;
  }

  void operator()(const event::BecameReady&) const {
    if (state.has_store() && !state.is_stopping()) state.stage = ServerState::Ready;
  }

  void operator()(const event::Failed& failed) const {
    if (!state.has_store()) return;
    const Error& cause = failed.cause;
    const bool only_lost_lead =
        state.in_group && (cause.code == Code::Unavailable || cause.code == Code::Conflict);
    state.mode = mode::Unloaded{only_lost_lead};
    state.last_failure = cause.message;
    const bool is_fatal =
        state.is_stopping()
            ? !only_lost_lead
            : is_retry_useless(cause) || (state.stage == ServerState::Starting && !state.in_group);
    if (is_fatal) return stop(tl::unexpected(cause));
    if (state.stage == ServerState::Ready) state.stage = ServerState::Recovering;
  }

  void operator()(const event::DrainAsked&) const {
    const auto* unloaded = std::get_if<mode::Unloaded>(&state.mode);
    if (state.stage != ServerState::Recovering || unloaded == nullptr || unloaded->only_lost_lead) {
      return stop({});
    }
    stop(fail(Code::Io, "stopped before the store had recovered from: " + state.last_failure));
  }

  void operator()(const event::Drained&) const {
    if (state.is_stopping()) state.mode = mode::Unloaded{};
  }

  void operator()(const event::Closed& closed) const {
    if (!state.is_stopping()) return;
    stop(closed.result);
    state.stage = ServerState::Stopped;
  }
};

}  // namespace

NodeState next_state(NodeState state, const NodeEvent& event) {
  std::visit(StateChange{state}, event);
  return state;
}

bool NodeState::is_cut_off() const {
  const UnreadyReason* const unready = unready_reason();
  return unready != nullptr && unready->state == ServerState::Recovering;
}

api::ServerRole NodeState::role() const {
  if (!in_group) return api::ServerRole::Alone;
  return leads() ? api::ServerRole::Leader : api::ServerRole::Follower;
}

std::string NodeState::leader() const {
  if (const auto* leading = std::get_if<mode::Leading>(&mode)) return leading->address;
  if (const auto* following = std::get_if<mode::Following>(&mode)) return following->leader;
  return {};
}

const UnreadyReason* NodeState::unready_reason() const {
  const auto* following = std::get_if<mode::Following>(&mode);
  return following != nullptr && following->unready ? &*following->unready : nullptr;
}

}  // namespace sluice::service
