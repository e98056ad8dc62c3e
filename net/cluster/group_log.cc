#include "net/cluster/group_log.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "engine/model/syntax.h"

namespace sluice::cluster {
namespace {

// The first four sort in this order, so that one range reads them. Their folder keeps the keys of
// a longer prefix out of that range.
constexpr std::string_view charter_name = "state/charter";
constexpr std::string_view floor_name = "state/floor";
constexpr std::string_view head_name = "state/head";
constexpr std::string_view leader_name = "state/leader";
constexpr std::string_view after_leader = "state/leader0";
constexpr std::string_view log_folder = "log/";
constexpr std::string_view nodes_folder = "nodes/";
constexpr std::string_view after_nodes = "nodes0";

// A third of etcd's default limit for a request.
constexpr std::size_t piece_bytes_max = 512 * limits::kib;
constexpr std::uint64_t read_pieces_max = 16;
// etcd does nothing else while it deletes.
constexpr std::uint64_t trim_step_commits = 5000;

// A piece's value starts with one of these.
constexpr char last_piece = '.';
constexpr char earlier_piece = '+';

std::uint64_t from_hex(std::string_view digits) {
  std::uint64_t value = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), value, 16);
  return value;
}

bool add_to_state(std::string_view name, const Pair& pair, GroupState& state) {
  if (name.starts_with(log_folder) && !pair.value.empty()) {
    name.remove_prefix(log_folder.size());
    const std::uint64_t commit = from_hex(take_until(name, '/'));
    state.pieces.push_back(
        {{commit, from_hex(name)}, pair.value.substr(1), pair.value.front() == last_piece});
    return true;
  }
  if (name.starts_with(nodes_folder)) {
    return decode(pair.value, state.nodes.emplace_back(NodeReport{{}, pair.modified_at}).card);
  }
  if (name == charter_name) return decode(pair.value, state.charter.emplace());
  if (name == floor_name) return decode(pair.value, state.floor);
  if (name == head_name) return decode(pair.value, state.head);
  if (name != leader_name) return true;  // Perhaps of a later version.
  state.epoch = pair.created_at;
  return decode(pair.value, state.leader);
}

tl::unexpected<Error> deposed() {
  return fail(Code::Conflict, "the lead has passed from this node");
}

}  // namespace

std::string GroupLog::key(const PieceName& name) const {
  return fmt::format("{}{}{:016x}/{:04x}", prefix_, log_folder, name.commit, name.index);
}

Txn& GroupLog::read_state(Txn& txn) const { return txn.read(key(charter_name), key(after_leader)); }

Result<GroupState> GroupLog::to_state(const Result<TxnResult>& result) const {
  SLUICE_TRY(result);
  GroupState state{result->revision, result->raft_term};
  for (const Pair& pair : result->pairs) {
    if (add_to_state(std::string_view(pair.key).substr(prefix_.size()), pair, state)) continue;
    return fail(
        Code::Invalid,
        fmt::format("the key {} in etcd was written by a newer sluice or by something else; "
                    "upgrade this node, or choose another --etcd-prefix",
                    quote(pair.key)));
  }
  return state;
}

Result<GroupState> GroupLog::read_nodes() {
  Txn txn;
  return to_state(etcd_.insist(read_state(txn).read(key(nodes_folder), key(after_nodes))));
}

// etcd counts every key of a range whatever the limit, so the range is short too.
Result<GroupState> GroupLog::read_pieces(PieceName from) {
  Txn txn;
  read_state(txn).read(key(from), key(PieceName{from.commit + read_pieces_max}), read_pieces_max);
  return to_state(etcd_.insist(txn));
}

Result<GroupState> GroupLog::read_once() {
  Txn txn;
  return to_state(etcd_.run(read_state(txn)));
}

Result<> GroupLog::watch(Wire& wire) const {
  return etcd_.watch(wire, key(head_name), key(after_leader));
}

Result<GroupState> GroupLog::found(const Charter& charter) {
  SLUICE_TRY(etcd_.insist(Txn()
                              .if_created_at(key(charter_name), 0)
                              .put(key(charter_name), encode(charter))
                              .put(key(floor_name), encode(charter.start))
                              .put(key(head_name), encode(charter.start))));
  return read_nodes();
}

Result<> GroupLog::report(const Charter& charter, const Card& card, std::span<const Uid> replaced) {
  Txn txn;
  txn.if_value(key(charter_name), encode(charter)).put(card_key(card.node), encode(card));
  for (const Uid node : replaced) txn.remove(card_key(node), card_key(node) + '0');
  SLUICE_TRY(etcd_.insist(txn));
  return {};
}

Result<Epoch> GroupLog::campaign(const Card& card, std::int64_t lease) {
  return etcd_
      .run(Txn()
               .if_created_at(key(leader_name), 0)
               .if_value(key(head_name), encode(card.held))
               .put(key(leader_name), encode(card), lease))
      .map([](const TxnResult& result) { return result.succeeded ? result.revision : 0; });
}

std::vector<Piece> GroupLog::cut(std::uint64_t commit, std::string_view entry) {
  std::vector<Piece> pieces;
  for (std::size_t start = 0; start < entry.size(); start += piece_bytes_max) {
    pieces.push_back({{commit, pieces.size()},
                      std::string(entry.substr(start, piece_bytes_max)),
                      start + piece_bytes_max >= entry.size()});
  }
  return pieces;
}

// Every piece is fenced, so that one which was long under way cannot land in a later commit.
Result<> GroupLog::append(Epoch epoch, const Place& head, const Place& next, const Piece& piece) {
  Txn txn;
  txn.if_created_at(key(leader_name), epoch)
      .if_value(key(head_name), encode(head))
      .put(key(piece.name), (piece.is_last ? last_piece : earlier_piece) + piece.bytes)
      .otherwise_read(key(charter_name), key(after_leader));
  if (piece.is_last) txn.put(key(head_name), encode(next));
  const Result<TxnResult> result = etcd_.run(txn);
  if (result && result->succeeded) return {};
  const Result<GroupState> state = to_state(result);
  SLUICE_TRY(state);
  // Within an epoch nobody else moves the head.
  if (state->epoch == epoch && state->head == next) return {};
  return deposed();
}

// The floor moves first, so that a reader never finds a gap above it.
Result<> GroupLog::trim(Epoch epoch, const Place& floor, const Place& new_floor) {
  const Place* expected = &floor;  // Or a try that was given up could lower it later.
  for (std::uint64_t through = floor.commits; through < new_floor.commits;) {
    through = std::min(through + trim_step_commits, new_floor.commits);
    const Result<TxnResult> result =
        etcd_.run(Txn()
                      .if_created_at(key(leader_name), epoch)
                      .if_value(key(floor_name), encode(*std::exchange(expected, &new_floor)))
                      .put(key(floor_name), encode(new_floor))
                      .remove(key(PieceName{}), key(PieceName{through + 1})));
    SLUICE_TRY(result);
    if (!result->succeeded) return deposed();
  }
  return {};
}

}  // namespace sluice::cluster
