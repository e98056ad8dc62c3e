#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "storage/commit.h"

// The values that a group keeps in etcd beside its log; docs/replication.md lists them.
namespace sluice::replication {

// The end of a commit, with enough to tell it from any other history's.
struct Place {
  std::uint64_t commits = 0;
  Revision revision{};
  std::uint64_t bytes = 0;
  std::uint64_t digest = 0;

  static Place of(const storage::JournalPosition& position) {
    return {position.commits, position.revision, position.bytes, position.digest};
  }
  bool operator==(const Place&) const = default;
};

// Written once, when the group is founded.
struct Charter {
  Uid store;
  Place start;
};

// What a node says of itself.
struct Card {
  Uid node;
  std::string address;
  std::string secret;    // Whoever can read it here may act as a node toward this one.
  Place held;            // Durably.
  bool copying = false;  // If so it holds nothing yet, and will need the log after `held`.
};

std::string encode(const Place& place);
std::string encode(const Charter& charter);
std::string encode(const Card& card);

// Each is false for a text that this version does not write.
bool decode(std::string_view text, Place& place);
bool decode(std::string_view text, Charter& charter);
bool decode(std::string_view text, Card& card);

}  // namespace sluice::replication
