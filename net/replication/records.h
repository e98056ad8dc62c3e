#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "storage/commit.h"
#include "storage/db/directory.h"

// The values that a group keeps in etcd beside its log; docs/replication.md lists them.
namespace sluice::replication {

// The end of a commit, with enough to tell it from any other history's.
struct LogPosition {
  std::uint64_t commits = 0;
  Revision revision{};
  std::uint64_t bytes = 0;
  std::uint64_t digest = 0;

  static LogPosition of(const storage::JournalPosition& position) {
    return {position.commits, position.revision, position.bytes, position.digest};
  }
  bool operator==(const LogPosition&) const = default;
};

// Written when the group is founded, and again when a leader raises its format.
struct GroupIdentity {
  Uid store;
  LogPosition start;
  std::uint64_t format = storage::format_version;
};

// What a node says of itself.
struct NodeInfo {
  Uid node;
  std::string address;
  std::string secret;    // Whoever can read it here may act as a node toward this one.
  LogPosition held;      // Durably.
  bool copying = false;  // If so it holds nothing yet, and will need the log after `held`.
};

std::string encode(const LogPosition& position);
std::string encode(const GroupIdentity& identity);
std::string encode(const NodeInfo& info);

// Each is false for a text that this version does not write.
bool decode(std::string_view text, LogPosition& position);
bool decode(std::string_view text, GroupIdentity& identity);
bool decode(std::string_view text, NodeInfo& info);

}  // namespace sluice::replication
