#include "tools/gate/controller/recorder.h"

#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <chrono>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

#include "engine/model/syntax.h"
#include "tools/gate/cluster/pause.h"

namespace sluice::gate {
namespace {

constexpr std::size_t waiting_events_max = 30'000;  // Further ones are dropped.
constexpr std::size_t routine_events_max = 64;      // With more waiting, routine ones are.
constexpr std::string_view event_source = "sluice-gate";

cluster::Resource events_resource() { return {"", "v1", "events"}; }

std::size_t event_digest(std::string_view reason, std::string_view message) {
  return std::hash<std::string>()(fmt::format("{} {}", reason, message));
}

// Such a namespace takes no Events, and nobody would read them.
bool has_lost_namespace(const Error& error) {
  return error.code == Code::NotFound ||
         (error.code == Code::Forbidden && error.message.ends_with("it is being terminated"));
}

codec::Json event_body(const JobEvent& event) {
  using codec::Json;
  const auto now = std::chrono::system_clock::now();
  const Json time = Json::string(format_timestamp(std::chrono::floor<Duration>(now)));
  // A list is in the order of names, which so is that of time for each object.
  const std::string name = fmt::format("{}.{:x}", event.involved_object["uid"].text().view(),
                                       std::chrono::nanoseconds(now.time_since_epoch()).count());
  return Json::object({{"metadata", Json::object({{"name", Json::string(name)}})},
                       {"involvedObject", event.involved_object},
                       {"type", Json::string(event.is_warning ? "Warning" : "Normal")},
                       {"reason", Json::string(event.reason)},
                       {"message", Json::string(event.message)},
                       {"source", Json::object({{"component", Json::string(event_source)}})},
                       {"firstTimestamp", time},
                       {"lastTimestamp", time},
                       {"count", Json::integer(1)}});
}

}  // namespace

void copy_events_to_unit(std::vector<JobEvent>& events, const Object& unit) {
  using codec::Json;
  for (JobEvent event : std::vector(events)) {
    event.involved_object = Json::object({{"apiVersion", Json::string(api_version(Kind::Unit))},
                                          {"kind", Json::string(info(Kind::Unit).name)},
                                          {"namespace", Json::string(unit.key().ns)},
                                          {"name", Json::string(unit.key().name)},
                                          {"uid", Json::string(to_string(unit.metadata().uid))}});
    event.is_routine = true;
    events.push_back(std::move(event));
  }
}

Recorder::Recorder(cluster::Connection connection)
    : connection_(std::move(connection)),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

void Recorder::record(std::vector<JobEvent> events) {
  if (events.empty()) return;
  std::map<Text, Digests> latest;
  const std::lock_guard lock(mutex_);
  for (JobEvent& event : events) {
    const Text uid = event.involved_object["uid"].text();
    const std::size_t digest = event_digest(event.reason, event.message);
    if (std::ranges::count(last_[uid], digest) == 0) {
      if (waiting_.size() >= (event.is_routine ? routine_events_max : waiting_events_max)) {
        ++dropped_;
        continue;
      }
      waiting_.push_back(std::move(event));
      changed_.notify_all();
    }
    latest[uid].push_back(digest);
  }
  for (auto& [uid, digests] : latest) last_[uid] = std::move(digests);
}

void Recorder::forget(const Text& uid) {
  const std::lock_guard lock(mutex_);
  last_.erase(uid);
}

void Recorder::flush(Duration time_max) {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, time_max, [this] { return waiting_.empty(); });
}

// Without this, each restart would tell every waiting job again why it waits.
void Recorder::recall(cluster::Client& api) {
  const std::string path =
      events_resource().path() + cluster::selection({}, fmt::format("source={}", event_source));
  const auto listed = api.list(path, [this](const codec::Json& event) {
    recalled_[event["involvedObject"]["uid"].text()] =
        event_digest(event["reason"].text(), event["message"].text());
  });
  if (!listed) spdlog::warn("cannot list Events: {}", printable(listed.error().message));
}

void Recorder::write(cluster::Client& api, const JobEvent& event, const std::stop_token& stop) {
  const auto before = recalled_.extract(event.involved_object["uid"].text());
  if (before && before.mapped() == event_digest(event.reason, event.message)) return;
  const codec::Json body = event_body(event);
  const std::string path = events_resource().path(event.involved_object["namespace"].text());
  auto made = api.create(path, body);
  while (!made && made.error().code == Code::Unavailable &&
         cluster::pause(stop, std::chrono::seconds(1))) {
    made = api.create(path, body);
  }
  if (made || made.error().code == Code::AlreadyExists) {
    ++written_;
  } else if (!has_lost_namespace(made.error()) && dropped_++ % 1000 == 0) {
    spdlog::warn("cannot write an Event: {}", printable(made.error().message));
  }
}

void Recorder::run(const std::stop_token& stop) {
  cluster::Client api(connection_, stop);
  bool has_recalled = false;
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [this] { return !waiting_.empty(); }) &&
         !stop.stop_requested()) {
    const JobEvent event = waiting_.front();
    lock.unlock();
    if (!std::exchange(has_recalled, true)) recall(api);
    write(api, event, stop);
    lock.lock();
    waiting_.pop_front();
    changed_.notify_all();
  }
}

}  // namespace sluice::gate
