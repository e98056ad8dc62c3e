#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <set>
#include <vector>

#include "tools/cli/changes/choice.h"

namespace sluice::cli {

// What is worth keeping of a deleted object, since there may be very many.
struct Deleted {
  Uid uid;
  Revision revision{};  // These three are of the deletion.
  Timestamp time;
  Text principal;
  Rank rank;               // Among those of its kind.
  std::vector<Key> needs;  // What it cannot exist or be admitted without.
  Revision arrival{};      // Of a unit.
  bool has_failed_for_dependency = false;
};

// Finds what has been deleted in a range of the server's history. Of the objects that have had one
// name it keeps the last.
class DeletedObjects {
 public:
  using Test = std::function<bool(const Key&)>;

  DeletedObjects(client::Client& client, api::AsOf since, api::AsOf until)
      : client_(client), since_(since), until_(until) {}

  // Those that match, and that pass the test if there is one.
  void look_for(Filter filter, bool with_expired, Test test = {});

  // Reads the history from where the last call ended, and adds what the objects need.
  Result<> read();

  const std::map<Key, Deleted>& found() const { return found_; }
  // Other objects that have had the name of one that was found.
  const std::vector<std::pair<Key, Revision>>& passed_over() const { return passed_over_; }
  // Each unit that was found and waits for one that is not there now, with that one.
  Result<std::vector<std::pair<Key, Key>>> lost_dependencies();

 private:
  struct Search {
    api::Deletions request;
    Test test;
  };

  Result<> read(Search& search);
  bool is_too_late(const api::HistoryEntry& entry) const;
  void add(const api::HistoryEntry& entry);
  Result<> add_if_deleted(const Key& key);
  Result<bool> began_in_range(const api::HistoryEntry& last);

  client::Client& client_;
  api::AsOf since_;
  api::AsOf until_;
  std::optional<Revision> first_;  // What `since` has come to.
  std::vector<Search> searches_;
  std::vector<Key> wanted_;
  std::set<Key> looked_up_;
  std::map<Key, Deleted> found_;
  std::vector<std::pair<Key, Revision>> passed_over_;
};

}  // namespace sluice::cli
