#include "tools/gate/cluster/cache.h"

#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "engine/model/syntax.h"
#include "tools/gate/cluster/pause.h"

namespace sluice::gate::cluster {
namespace {

constexpr Duration rewatch_delay_min = std::chrono::milliseconds(100);
constexpr Duration rewatch_delay_max = std::chrono::seconds(2);

std::string cache_key(std::string_view space, std::string_view name) {
  return fmt::format("{}/{}", space, name);
}

std::string cache_key(const Json& object) {
  return cache_key(object["metadata"]["namespace"].text(), object["metadata"]["name"].text());
}

Json parsed(const Text& text) {
  return text.empty() ? Json() : codec::parse_json(text).value_or(Json());
}

std::vector<Json> all_parsed(const std::vector<Text>& texts) {
  std::vector<Json> objects(texts.size());
  std::ranges::transform(texts, objects.begin(), parsed);
  return objects;
}

bool serves(const Json& definition, const Resource& resource) {
  const auto is_established = [](const Json& condition) {
    return condition["type"].text() == "Established" && condition["status"].text() == "True";
  };
  const auto is_wanted = [&](const Json& version) {
    return version["name"].text() == resource.version && version["served"].is_true();
  };
  return std::ranges::any_of(definition["status"]["conditions"].items(), is_established) &&
         std::ranges::any_of(definition["spec"]["versions"].items(), is_wanted);
}

// Until a CRD serves the resource or the server ends the watch. False if there was no need to wait.
Result<bool> wait_for_definition(const Connection& connection, const Resource& resource,
                                 const std::stop_token& stop) {
  std::stop_source done;
  const std::stop_callback forward(stop, [&] { done.request_stop(); });
  Client client(connection, done.get_token());
  const auto see = [&](const Json& definition) {
    if (serves(definition, resource)) done.request_stop();
  };
  const std::string path =
      Resource{"apiextensions.k8s.io", "v1", "customresourcedefinitions"}.path() +
      selection({}, fmt::format("metadata.name={}.{}", resource.plural, resource.group));
  const Result<std::string> version = client.list(path, see);
  SLUICE_TRY(version);
  if (done.stop_requested()) return false;
  const Result<> watched = client.watch(
      path, *version, [&](std::string_view /*type*/, const Json& definition) { see(definition); });
  if (!done.stop_requested()) SLUICE_TRY(watched);
  return true;
}

}  // namespace

Cache::Cache(Connection connection, CacheOptions options)
    : connection_(std::move(connection)), options_(std::move(options)) {}

void Cache::start() {
  thread_ = std::jthread([this](const std::stop_token& stop) { follow(stop); });
}

void Cache::stop() { thread_ = {}; }

std::size_t Cache::size() const {
  const std::lock_guard lock(mutex_);
  return entries_.size();
}

Json Cache::find(std::string_view space, std::string_view name) const {
  std::unique_lock lock(mutex_);
  const auto found = entries_.find(cache_key(space, name));
  const Text text = found == entries_.end() ? Text() : found->second.text;
  lock.unlock();
  return parsed(text);
}

std::vector<Json> Cache::in_namespace(std::string_view space) const {
  const std::string prefix = cache_key(space, {});
  std::vector<Text> texts;
  std::unique_lock lock(mutex_);
  for (auto at = entries_.lower_bound(prefix);
       at != entries_.end() && at->first.starts_with(prefix); ++at) {
    texts.push_back(at->second.text);
  }
  lock.unlock();
  return all_parsed(texts);
}

std::vector<Json> Cache::members(const std::string& group) const {
  std::vector<Text> texts;
  std::unique_lock lock(mutex_);
  for (auto at = groups_.lower_bound({group, {}}); at != groups_.end() && at->first.first == group;
       ++at) {
    texts.push_back(at->second->text);
  }
  lock.unlock();
  return all_parsed(texts);
}

void Cache::for_each(const std::function<void(const Json&)>& visit) const {
  std::vector<Text> texts;
  std::unique_lock lock(mutex_);
  texts.reserve(entries_.size());
  for (const auto& [key, entry] : entries_) texts.push_back(entry.text);
  lock.unlock();
  for (const Text& text : texts) visit(parsed(text));
}

void Cache::refresh(Json object) {
  if (options_.reduce) object = options_.reduce(std::move(object));
  if (object.is_null()) return;
  Entry entry = entry_for(object);
  const std::lock_guard lock(mutex_);
  // Only the watch adds objects, since the event of a deletion may have overtaken this answer.
  const auto known = entries_.find(cache_key(object));
  if (known != entries_.end() && known->second.uid == entry.uid &&
      known->second.version < entry.version) {
    entry.listed = known->second.listed;
    store(known, std::move(entry));
  }
}

Cache::Entry Cache::entry_for(Json object) const {
  Json& metadata = object.edit("metadata");
  metadata.take("managedFields");
  return {.text = to_string(object),
          .uid = metadata["uid"].text(),
          .group = options_.group_of ? options_.group_of(object) : "",
          .version = parse_integer(metadata["resourceVersion"].text()).value_or(0)};
}

void Cache::store(Entries::iterator place, Entry entry) {
  groups_.erase({place->second.group, place->first});
  place->second = std::move(entry);
  if (!place->second.group.empty()) groups_[{place->second.group, place->first}] = &place->second;
}

void Cache::put(Json object, bool from_list) {
  const std::string key = cache_key(object);
  if (options_.reduce) object = options_.reduce(std::move(object));
  if (object.is_null()) return drop(key);
  Entry entry = entry_for(object);
  entry.listed = from_list;
  std::unique_lock lock(mutex_);
  const auto place = entries_.try_emplace(key).first;
  const Entry before = place->second;
  // A list is believed even if it is older, as it is after the cluster was restored.
  if (from_list || before.uid != entry.uid || before.version <= entry.version) {
    store(place, std::move(entry));
  }
  lock.unlock();
  if (options_.on_change) options_.on_change(parsed(before.text), object);
}

void Cache::drop(const std::string& key) {
  std::unique_lock lock(mutex_);
  const auto place = entries_.find(key);
  if (place == entries_.end()) return;
  const Text before = place->second.text;
  groups_.erase({place->second.group, place->first});
  entries_.erase(place);
  lock.unlock();
  if (options_.on_change) options_.on_change(parsed(before), Json());
}

Result<std::string> Cache::load(Client& client, const std::string& path) {
  std::unique_lock lock(mutex_);
  for (auto& [key, entry] : entries_) entry.listed = false;
  lock.unlock();
  auto version = client.list(path, [this](const Json& object) { put(object, true); });
  if (!version && version.error().code != Code::NotFound) return version;

  std::vector<std::string> gone;
  lock.lock();
  for (const auto& [key, entry] : entries_) {
    if (!entry.listed) gone.push_back(key);
  }
  lock.unlock();
  for (const std::string& key : gone) drop(key);
  state_ = version ? State::Present : State::Absent;
  return version;
}

void Cache::follow(const std::stop_token& stop) {
  Client client(connection_, stop);
  const std::string path = resource().path() + selection(options_.labels, options_.fields);
  std::string version;  // Empty when a list is due.
  std::string last_failure;
  Duration delay = rewatch_delay_min;
  const auto on_event = [&](std::string_view type, const Json& object) {
    if (type == "DELETED") {
      drop(cache_key(object));
    } else if (type != "BOOKMARK") {
      put(object, false);
    }
    version = object["metadata"]["resourceVersion"].text().str();
    delay = rewatch_delay_min;
    last_failure.clear();
  };
  do {
    Result<> step;
    if (version.empty()) {
      step = load(client, path).map([&](std::string listed) { version = std::move(listed); });
    }
    delay = std::min(delay * 2, rewatch_delay_max);
    if (step) {
      step = client.watch(path, version, on_event);
    } else if (step.error().code == Code::NotFound) {
      step = wait_for_definition(connection_, resource(), stop).map([&](bool has_waited) {
        if (has_waited) delay = rewatch_delay_min;
      });
    }
    if (step || stop.stop_requested()) continue;
    const Error& error = step.error();
    // A server that is behind our version, after a restore, would never catch up with it.
    if (error.code != Code::Unavailable ||
        error.message.find("Too large resource version") != std::string::npos) {
      version.clear();
    }
    if (error.code != Code::NotFound && error.code != Code::Expired &&
        error.message != last_failure) {
      last_failure = error.message;
      spdlog::warn("cannot watch {}: {}", resource().path(), printable(error.message));
    }
  } while (pause(stop, delay));
}

}  // namespace sluice::gate::cluster
