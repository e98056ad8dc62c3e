#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "net/replication/etcd/client.h"
#include "net/replication/records.h"

namespace sluice::replication {

// A leader's term: the revision of etcd at which the node took the lead. Zero stands for no leader.
// etcd's own terms are always called raft_term.
using Term = std::int64_t;

// etcd keeps its last writes in memory: as many as its --snapshot-count, and 5,000 more. With Go's
// garbage, 6,000 pieces of this size take under 400 MiB. Each is within Go's size class of 32 KiB.
inline constexpr std::size_t piece_bytes_max = 31 * limits::kib;
inline constexpr int snapshot_count_max = 1000;

// Names one value of the log. A commit has several if it is large.
struct PieceName {
  std::uint64_t commit = 0;
  std::uint64_t index = 0;

  auto operator<=>(const PieceName&) const = default;
};

struct Piece {
  PieceName name;
  std::string bytes;
  bool is_last = false;  // Of its commit.
};

struct NodeReport {
  NodeInfo info;
  std::int64_t written_at = 0;  // In etcd's revisions.
};

// What etcd held at one moment.
struct GroupState {
  std::int64_t revision = 0;
  std::int64_t raft_term = 0;
  std::optional<GroupIdentity> identity;  // Without it there is no group.
  LogPosition floor;                      // The log has the commits after this one,
  LogPosition head;                       // up to this one.
  Term term = 0;
  NodeInfo leader;
  std::vector<NodeReport> nodes;  // These two only if they were asked for.
  std::vector<Piece> pieces;
};

// A group's keys in etcd, with blocking calls for one thread at a time. Errors are Etcd's, or
// Invalid if the keys are not a group's.
class GroupLog {
 public:
  GroupLog(const Options& options, std::stop_token stop, std::size_t first_member = 0)
      : prefix_(options.prefix), etcd_(options, std::move(stop), first_member) {}

  Etcd& etcd() { return etcd_; }

  Result<GroupState> read_nodes();
  Result<GroupState> read_pieces(PieceName from);  // A bounded number.
  Result<GroupState> read_once();                  // From one member.
  // The head and the leader, as Etcd::watch() does.
  Result<> watch(GrpcChannel& channel,
                 const std::function<void(const WatchUpdate&)>& on_update) const;

  // Adds that many entries to etcd's own log, and changes no key.
  Result<> write_nothing(std::size_t entries);

  // Unless there is a group. Invalid if one there would harm another user of the etcd.
  Result<GroupState> create_group(const GroupIdentity& identity);
  // Unless there is a leader. Nodes of earlier releases then stop, since they could not keep all
  // that this one writes.
  Result<> raise_format(GroupIdentity identity);
  // Unless the group is another. It removes the records of `replaced`. Returns the address in the
  // record that it has overwritten, if any.
  Result<std::optional<std::string>> report(const GroupIdentity& identity, const NodeInfo& info,
                                            std::span<const Uid> replaced = {});

  // Zero unless there was no leader and that node had the whole log.
  Result<Term> campaign(const NodeInfo& info, std::int64_t lease);

  static std::vector<Piece> cut(std::uint64_t commit, std::string_view entry);

  // These do nothing once the term has ended, and may be repeated. A commit's earlier pieces are
  // staged, up to Etcd::parallel_txns_max at a time, and its last is appended, which moves the
  // head. Conflict if the term has ended, when an earlier try may still have succeeded.
  Result<> stage(Term term, const LogPosition& head, std::span<const Piece> pieces);
  Result<> append(Term term, const LogPosition& head, const LogPosition& next, const Piece& piece);
  Result<> trim(Term term, const LogPosition& floor, const LogPosition& new_floor);

 private:
  std::string key(std::string_view name) const { return prefix_ + std::string(name); }
  std::string key(const PieceName& name) const;
  std::string node_key(Uid node) const { return key("nodes/" + to_string(node)); }
  Txn& read_state(Txn& txn) const;
  Txn put_piece(Term term, const LogPosition& head, const Piece& piece) const;
  Result<> require_room_for_group();
  Result<GroupState> to_state(const Result<TxnResult>& result) const;

  std::string prefix_;
  Etcd etcd_;
};

}  // namespace sluice::replication
