#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "net/replication/etcd.h"
#include "net/replication/records.h"

namespace sluice::replication {

// The revision of etcd at which a node became the leader. Zero stands for no leader.
using Epoch = std::int64_t;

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
  Card card;
  std::int64_t written_at = 0;  // In etcd's revisions.
};

// What etcd held at one moment.
struct GroupState {
  std::int64_t revision = 0;
  std::int64_t raft_term = 0;
  std::optional<Charter> charter;  // Without it there is no group.
  Place floor;                     // The log has the commits after this one,
  Place head;                      // up to this one.
  Epoch epoch = 0;
  Card leader;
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
  Result<GroupState> read_pieces(PieceName from);              // A bounded number.
  Result<GroupState> read_once();                              // From one member.
  Result<> watch(http::BlockingConnection& connection) const;  // The head and the leader.

  // Adds that many entries to etcd's own log, and changes no key.
  Result<> write_nothing(std::size_t entries);

  // Unless there is a group. Invalid if one there would harm another user of the etcd.
  Result<GroupState> found(const Charter& charter);
  // Unless the group is another. It removes the cards of `replaced`. Returns the address on the
  // card that it has overwritten, if any.
  Result<std::optional<std::string>> report(const Charter& charter, const Card& card,
                                            std::span<const Uid> replaced = {});

  // Zero unless there was no leader and the card's node had the whole log.
  Result<Epoch> campaign(const Card& card, std::int64_t lease);

  static std::vector<Piece> cut(std::uint64_t commit, std::string_view entry);

  // These do nothing once the epoch has ended, and may be repeated. A commit's earlier pieces are
  // staged, up to Etcd::parallel_txns_max at a time, and its last is appended, which moves the
  // head. Conflict if the epoch has ended, when an earlier try may still have succeeded.
  Result<> stage(Epoch epoch, const Place& head, std::span<const Piece> pieces);
  Result<> append(Epoch epoch, const Place& head, const Place& next, const Piece& piece);
  Result<> trim(Epoch epoch, const Place& floor, const Place& new_floor);

 private:
  std::string key(std::string_view name) const { return prefix_ + std::string(name); }
  std::string key(const PieceName& name) const;
  std::string card_key(Uid node) const { return key("nodes/" + to_string(node)); }
  Txn& read_state(Txn& txn) const;
  Txn put_piece(Epoch epoch, const Place& head, const Piece& piece) const;
  Result<> require_room_for_group();
  Result<GroupState> to_state(const Result<TxnResult>& result) const;

  std::string prefix_;
  Etcd etcd_;
  bool reads_short_ = false;
};

}  // namespace sluice::replication
