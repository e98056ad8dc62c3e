#include <gtest/gtest.h>

#include <array>
#include <string>
#include <vector>

#include "net/service/node/routing.h"
#include "net/service/node/state.h"

namespace sluice::service {
namespace {

using api::ServerRole;
using api::ServerState;
using NodeEvents = std::vector<NodeEvent>;

std::string summary_of(const NodeState& state) {
  constexpr std::array stages{"Starting", "Ready", "Recovering", "Draining", "Stopped", "Electing"};
  constexpr std::array modes{"Unloaded", "Alone", "Following", "Leading", "Detached"};
  std::string text = stages.at(static_cast<std::size_t>(state.stage));
  text += std::string(" ") + modes.at(state.mode.index());
  if (state.unready_reason() != nullptr) text += state.is_cut_off() ? " cut off" : " unready";
  if (!state.exit_status) text += ": " + state.exit_status.error().message;
  return text;
}

NodeState state_after(NodeState state, const NodeEvents& events) {
  for (const NodeEvent& event : events) state = next_state(std::move(state), event);
  return state;
}

TEST(NodeState, EachEventLeadsToItsState) {
  using namespace event;
  const Error io{Code::Io, "io"};
  const Error damage{Code::Damaged, "damage"};
  const Error timeout{Code::Timeout, "timeout"};
  const Error deposed{Code::Conflict, "deposed"};
  const Error in_doubt{Code::OutcomeUnknown, "in doubt"};

  const NodeState new_server;
  const NodeState server = state_after(new_server, {Loaded{}, BecameReady{}});
  const NodeState new_node{.in_group = true};
  const NodeState follower = state_after(new_node, {Loaded{}, LeaderSeen{"a:1"}, BecameReady{}});
  const NodeState leader = state_after(follower, {Elected{"b:1"}});

  const struct {
    const NodeState& from;
    NodeEvents events;
    std::string to;
  } cases[] = {
      {new_server, {Loaded{}}, "Starting Alone"},
      {new_server, {BecameReady{}}, "Starting Unloaded"},
      {new_server, {LoadFailed{io}}, "Draining Unloaded: io"},
      {new_server, {Loaded{}, Failed{io}}, "Draining Unloaded: io"},
      {new_server, {DrainAsked{}, Loaded{}, LoadFailed{io}}, "Draining Unloaded"},

      {server, {Elected{"b:1"}, Drained{}, Closed{}}, "Ready Alone"},
      {server, {Failed{io}, LoadFailed{io}}, "Recovering Unloaded"},
      {server, {Failed{io}, Failed{damage}}, "Recovering Unloaded"},
      {server, {Failed{io}, Loaded{}, BecameReady{}}, "Ready Alone"},
      {server, {Failed{damage}}, "Draining Unloaded: damage"},
      {server, {Failed{io}, LoadFailed{damage}}, "Draining Unloaded: damage"},
      {server,
       {Failed{io}, DrainAsked{}},
       "Draining Unloaded: stopped before the store had recovered from: io"},
      {server, {Failed{io}, Loaded{}, DrainAsked{}, BecameReady{}}, "Draining Alone"},
      {server, {DrainAsked{}, Failed{io}}, "Draining Unloaded: io"},
      {server, {DrainAsked{}, Drained{}, Closed{}, DrainAsked{}}, "Stopped Unloaded"},
      {server, {DrainAsked{}, Drained{}, Closed{tl::unexpected(io)}}, "Stopped Unloaded: io"},
      {server, {Failed{damage}, Drained{}, Closed{tl::unexpected(io)}}, "Stopped Unloaded: damage"},

      {new_node, {LoadFailed{timeout}}, "Starting Unloaded"},
      {new_node, {Loaded{}}, "Starting Following unready"},
      {new_node, {Loaded{}, Failed{io}}, "Starting Unloaded"},
      {new_node, {Loaded{}, Elected{"b:1"}}, "Starting Leading"},

      {follower, {}, "Ready Following"},
      {follower, {LeaderSeen{"", UnreadyReason{ServerState::Electing}}}, "Ready Following unready"},
      {follower,
       {LeaderSeen{"", UnreadyReason{ServerState::Recovering}}},
       "Ready Following cut off"},
      {follower, {DrainAsked{}, Elected{"b:1"}}, "Draining Detached"},

      {leader, {LeaderSeen{"a:1"}}, "Ready Leading"},
      {leader, {Failed{deposed}}, "Recovering Unloaded"},
      {leader, {Failed{deposed}, Loaded{}}, "Recovering Following unready"},
      {leader, {Failed{deposed}, LoadFailed{timeout}, DrainAsked{}}, "Draining Unloaded"},
      {leader, {DrainAsked{}}, "Draining Leading"},
      {leader, {DrainAsked{}, Failed{deposed}}, "Draining Unloaded"},
      {leader, {DrainAsked{}, Failed{in_doubt}}, "Draining Unloaded: in doubt"},
  };
  for (const auto& each : cases) {
    EXPECT_EQ(summary_of(state_after(each.from, each.events)), each.to) << "row " << &each - cases;
  }

  EXPECT_EQ(follower.leader(), "a:1");
  EXPECT_EQ(leader.leader(), "b:1");
  EXPECT_EQ(state_after(leader, {Elected{}, Failed{deposed}, Loaded{}, Elected{}}).leads_taken, 2U);
}

TEST(NodeRouting, ARequestGoesByItsNeedAndTheNodesRoleAndReadiness) {
  using enum Destination;
  constexpr Revision shown{5};
  const struct {
    Need need;
    Destination on_ready_follower;
    Destination on_unready_follower;
  } cases[] = {
      {{.leader = true}, Leader, Refused},
      {{}, HereAfterCatchUp, Refused},
      {{.revision = shown}, Here, Refused},
      {{.revision = next(shown)}, HereAfterCatchUp, Refused},
      {{.even_if_unready = true}, HereAfterCatchUp, HereAfterCatchUp},
      {{.revision = shown, .even_if_unready = true}, Here, Here},
  };
  for (const auto& [need, on_ready_follower, on_unready_follower] : cases) {
    EXPECT_EQ(route(need, ServerRole::Follower, true, shown), on_ready_follower);
    EXPECT_EQ(route(need, ServerRole::Follower, false, shown), on_unready_follower);
    EXPECT_EQ(route(need, ServerRole::Leader, true, shown), Here);
    EXPECT_EQ(route(need, ServerRole::Leader, false, shown), Refused);
    EXPECT_EQ(route(need, ServerRole::Alone, false, shown), Here);
  }
}

}  // namespace
}  // namespace sluice::service
