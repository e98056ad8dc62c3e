#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <stop_token>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include "tools/gate/cluster/client.h"

namespace sluice::gate::cluster {

struct CacheOptions {
  Resource resource;
  std::string labels;  // A label selector. Empty for all.
  std::string fields;  // A field selector.
  // What to keep of an object: all its metadata at least, or null to pass it over. Empty for all.
  std::function<Json(Json)> reduce;
  // The group under which members() finds an object. Empty for none.
  std::function<std::string(const Json&)> group_of;
  // On the cache's thread, when the cache shows the change. `before` is null for an object that is
  // new to the cache, and `after` for one that has gone or no longer matches.
  std::function<void(const Json& before, const Json& after)> on_change;
};

// A local copy of a collection, which a thread of its own keeps up by listing and watching. Objects
// are kept as text and without their managed fields, at a fraction of their parsed size. A resource
// that the cluster lacks counts as empty, and is picked up when its CRD appears. Any thread may
// read it.
class Cache {
 public:
  enum class State : std::uint8_t { Loading, Present, Absent };

  Cache(Connection connection, CacheOptions options);
  void start();
  void stop();  // No handler runs afterwards.

  State state() const { return state_; }
  const Resource& resource() const { return options_.resource; }
  std::size_t size() const;

  Json find(std::string_view space, std::string_view name) const;  // Null if there is none.
  std::vector<Json> in_namespace(std::string_view space) const;
  std::vector<Json> members(const std::string& group) const;
  void for_each(const std::function<void(const Json&)>& visit) const;

  // Takes the answer to a write, so that its writer does not act on the version before. The watch
  // still reports the change.
  void refresh(Json object);

 private:
  struct Entry {
    Text text;
    Text uid;
    Text group;
    std::int64_t version = 0;
    bool listed = false;  // By the list under way.
  };
  using Entries = std::map<std::string, Entry, std::less<>>;

  void follow(const std::stop_token& stop);
  Result<std::string> load(Client& client, const std::string& path);
  Entry entry_for(Json object) const;
  void store(Entries::iterator place, Entry entry);
  void put(Json object, bool from_list);
  void drop(const std::string& key);

  const Connection connection_;
  const CacheOptions options_;
  std::atomic<State> state_ = State::Loading;
  mutable std::mutex mutex_;
  Entries entries_;  // By "namespace/name".
  std::map<std::pair<Text, std::string_view>, const Entry*> groups_;
  std::jthread thread_;
};

}  // namespace sluice::gate::cluster
