#include "net/replication/group_log.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "engine/model/syntax.h"

namespace sluice::replication {
namespace {

// The first four sort in this order, so that one range reads them. Their folder keeps the keys of
// a longer prefix out of that range.
constexpr std::string_view identity_name = "state/charter";
constexpr std::string_view floor_name = "state/floor";
constexpr std::string_view head_name = "state/head";
constexpr std::string_view leader_name = "state/leader";
constexpr std::string_view after_leader = "state/leader0";
constexpr std::string_view state_folder = "state/";
constexpr std::string_view unused_name = "state/unused";
constexpr std::string_view log_folder = "log/";
constexpr std::string_view nodes_folder = "nodes/";
constexpr std::string_view after_nodes = "nodes0";

constexpr std::uint64_t read_pieces_max = 64;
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

bool add_to_state(std::string_view name, const KeyValue& pair, GroupState& state) {
  if (name.starts_with(log_folder) && !pair.value.empty()) {
    name.remove_prefix(log_folder.size());
    const std::uint64_t commit = from_hex(take_until(name, '/'));
    state.pieces.push_back(
        {{commit, from_hex(name)}, pair.value.substr(1), pair.value.front() == last_piece});
    return true;
  }
  if (name.starts_with(nodes_folder)) {
    return decode(pair.value, state.nodes.emplace_back(NodeReport{{}, pair.modified_at}).info);
  }
  if (name == identity_name) return decode(pair.value, state.identity.emplace());
  if (name == floor_name) return decode(pair.value, state.floor);
  if (name == head_name) return decode(pair.value, state.head);
  if (name != leader_name) return true;  // Perhaps of a later version.
  state.term = pair.created_at;
  return decode(pair.value, state.leader);
}

tl::unexpected<Error> deposed() {
  return fail(Code::Conflict, "the lead has passed from this node");
}

}  // namespace

std::string GroupLog::key(const PieceName& name) const {
  return fmt::format("{}{}{:016x}/{:04x}", prefix_, log_folder, name.commit, name.index);
}

Txn& GroupLog::read_state(Txn& txn) const {
  return txn.read(key(identity_name), key(after_leader));
}

Result<GroupState> GroupLog::to_state(const Result<TxnResult>& result) const {
  SLUICE_TRY(result);
  GroupState state{result->revision, result->raft_term};
  for (const KeyValue& pair : result->pairs) {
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
  return to_state(
      etcd_.run_on_any_member(read_state(txn).read(key(nodes_folder), key(after_nodes))));
}

// etcd counts every key of a range whatever the limit, so the range is short too.
Result<GroupState> GroupLog::read_pieces(PieceName from) {
  Txn txn;
  read_state(txn).read(key(from), key(PieceName{from.commit + read_pieces_max}), read_pieces_max);
  return to_state(etcd_.run_on_any_member(txn));
}

Result<GroupState> GroupLog::read_once() {
  Txn txn;
  return to_state(etcd_.run(read_state(txn)));
}

Result<> GroupLog::watch(GrpcChannel& channel,
                         const std::function<void(const WatchUpdate&)>& on_update) const {
  return etcd_.watch(channel, key(head_name), key(after_leader), on_update);
}

// etcd takes a deletion for a write, even of a missing key.
Result<> GroupLog::write_nothing(std::size_t entries) {
  const std::vector<Txn> txns(Etcd::parallel_txns_max, Txn().remove(key(unused_name), {}));
  for (std::size_t written = 0; written < entries; written += txns.size()) {
    SLUICE_TRY(etcd_.run_in_parallel(txns));
  }
  return {};
}

Result<> GroupLog::require_room_for_group() {
  const Result<TxnResult> kubernetes =
      etcd_.run_on_any_member(Txn().read("/registry/", "/registry0", 1));
  SLUICE_TRY(kubernetes);
  if (!kubernetes->pairs.empty()) {
    return fail(Code::Invalid,
                "this etcd holds a Kubernetes cluster under /registry/, whose history sluice would "
                "compact; give the group an etcd of its own");
  }
  for (std::size_t end = prefix_.find('/'); end != std::string::npos;
       end = prefix_.find('/', end + 1)) {
    const std::string outer = prefix_.substr(0, end + 1);
    const std::string_view rest = std::string_view(prefix_).substr(outer.size());
    if (!rest.starts_with(state_folder) && !rest.starts_with(log_folder) &&
        !rest.starts_with(nodes_folder))
      continue;
    const Result<TxnResult> vacant =
        etcd_.run_on_any_member(Txn().if_created_at(outer + std::string(identity_name), 0));
    SLUICE_TRY(vacant);
    if (vacant->succeeded) continue;
    return fail(
        Code::Invalid,
        fmt::format("{} is among the keys of the group under {}; choose another --etcd-prefix",
                    prefix_, outer));
  }
  return {};
}

Result<GroupState> GroupLog::create_group(const GroupIdentity& identity) {
  SLUICE_TRY(require_room_for_group());
  SLUICE_TRY(etcd_.run_on_any_member(Txn()
                                         .if_created_at(key(identity_name), 0)
                                         .put(key(identity_name), encode(identity))
                                         .put(key(floor_name), encode(identity.start))
                                         .put(key(head_name), encode(identity.start))));
  return read_nodes();
}

Result<> GroupLog::raise_format(GroupIdentity identity) {
  Txn txn;
  txn.if_created_at(key(leader_name), 0).if_value(key(identity_name), encode(identity));
  identity.format = storage::format_version;
  SLUICE_TRY(etcd_.run(txn.put(key(identity_name), encode(identity))));
  return {};
}

Result<std::optional<std::string>> GroupLog::report(const GroupIdentity& identity,
                                                    const NodeInfo& info,
                                                    std::span<const Uid> replaced) {
  Txn txn;
  txn.if_value(key(identity_name), encode(identity))
      .read(node_key(info.node), node_key(info.node) + '0')
      .put(node_key(info.node), encode(info));
  for (const Uid node : replaced) txn.remove(node_key(node), node_key(node) + '0');
  const Result<GroupState> before = to_state(etcd_.run_on_any_member(txn));
  SLUICE_TRY(before);
  if (before->nodes.empty()) return std::nullopt;
  return before->nodes.front().info.address;
}

Result<Term> GroupLog::campaign(const NodeInfo& info, std::int64_t lease) {
  return etcd_
      .run(Txn()
               .if_created_at(key(leader_name), 0)
               .if_value(key(head_name), encode(info.held))
               .put(key(leader_name), encode(info), lease))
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
Txn GroupLog::put_piece(Term term, const LogPosition& head, const Piece& piece) const {
  Txn txn;
  txn.if_created_at(key(leader_name), term)
      .if_value(key(head_name), encode(head))
      .put(key(piece.name), (piece.is_last ? last_piece : earlier_piece) + piece.bytes);
  return txn;
}

Result<> GroupLog::stage(Term term, const LogPosition& head, std::span<const Piece> pieces) {
  std::vector<Txn> txns;
  for (const Piece& piece : pieces) txns.push_back(put_piece(term, head, piece));
  const Result<bool> staged = etcd_.run_in_parallel(txns);
  SLUICE_TRY(staged);
  if (!*staged) return deposed();
  return {};
}

Result<> GroupLog::append(Term term, const LogPosition& head, const LogPosition& next,
                          const Piece& piece) {
  Txn txn = put_piece(term, head, piece);
  txn.put(key(head_name), encode(next)).otherwise_read(key(identity_name), key(after_leader));
  const Result<TxnResult> result = etcd_.run(txn);
  if (result && result->succeeded) return {};
  const Result<GroupState> state = to_state(result);
  SLUICE_TRY(state);
  // Within a term nobody else moves the head.
  if (state->term == term && state->head == next) return {};
  return deposed();
}

// The floor moves first, so that a reader never finds a gap above it.
Result<> GroupLog::trim(Term term, const LogPosition& floor, const LogPosition& new_floor) {
  const LogPosition* expected = &floor;  // Or a try that was given up could lower it later.
  for (std::uint64_t through = floor.commits; through < new_floor.commits;) {
    through = std::min(through + trim_step_commits, new_floor.commits);
    const Result<TxnResult> result =
        etcd_.run(Txn()
                      .if_created_at(key(leader_name), term)
                      .if_value(key(floor_name), encode(*std::exchange(expected, &new_floor)))
                      .put(key(floor_name), encode(new_floor))
                      .remove(key(PieceName{}), key(PieceName{through + 1})));
    SLUICE_TRY(result);
    if (!result->succeeded) return deposed();
  }
  return {};
}

}  // namespace sluice::replication
