#include "tools/bench/harness/kube_client.h"

#include <fmt/core.h>

#include <utility>

#include "engine/model/syntax.h"

namespace sluice::bench {
namespace {

// Long enough for a server under a profiler.
constexpr Duration kube_timeout = std::chrono::minutes(5);

}  // namespace

Result<> KubeClient::watch(std::string_view collection, OnEvent on_event) {
  const auto index = send(http::format_request(
      "GET",
      fmt::format("{}?allowWatchBookmarks=true&resourceVersionMatch=NotOlderThan"
                  "&sendInitialEvents=true&watch=true",
                  collection),
      "Accept: application/json, */*\r\n"));
  SLUICE_TRY(index);
  connections_[*index].on_event = std::move(on_event);
  for (has_bookmark_ = false; !has_bookmark_;) SLUICE_TRY(poll());
  return {};
}

Result<> KubeClient::create(std::string_view collection, std::string_view body, OnReply on_reply) {
  return call(http::format_request(
                  "POST", collection,
                  "Accept: application/json, */*\r\nContent-Type: application/json\r\n", body),
              std::move(on_reply));
}

Result<> KubeClient::apply_status(std::string_view object, std::string_view manager,
                                  std::string_view body, OnReply on_reply) {
  return call(
      http::format_request(
          "PATCH", fmt::format("{}/status?fieldManager={}&force=true", object, manager),
          "Accept: application/json, */*\r\nContent-Type: application/apply-patch+yaml\r\n", body),
      std::move(on_reply));
}

Result<> KubeClient::call(std::string_view request, OnReply on_reply) {
  return send(request).map([&](std::size_t index) {
    connections_[index].on_reply = std::move(on_reply);
    ++unanswered_;
  });
}

Result<std::size_t> KubeClient::send(std::string_view request) {
  if (idle_.empty()) {
    auto client = http::Client::connect(address_, kube_timeout);
    SLUICE_TRY(client);
    idle_.push_back(connections_.size());
    sockets_.push_back({.fd = (*client)->descriptor(), .events = POLLIN});
    connections_.push_back({*std::move(client)});
  }
  const std::size_t index = idle_.back();
  idle_.pop_back();
  SLUICE_TRY(connections_[index].client->send(request));
  return index;
}

Result<> KubeClient::poll(std::optional<Duration> time_max) {
  const auto millis = std::chrono::ceil<std::chrono::milliseconds>(
      std::max(time_max.value_or(kube_timeout), Duration{}));
  if (::poll(sockets_.data(), sockets_.size(), static_cast<int>(millis.count())) == 0 &&
      !time_max) {
    return fail(Code::Timeout, "the server has stopped answering");
  }
  for (std::size_t index = 0; index < connections_.size(); ++index) {
    if (std::exchange(sockets_[index].revents, 0) == 0) continue;
    Connection& connection = connections_[index];
    SLUICE_TRY(connection.client->read());
    SLUICE_TRY(connection.on_event ? take_events(connection) : take_reply(index));
  }
  return {};
}

Result<> KubeClient::take_reply(std::size_t index) {
  http::Parser& response = connections_[index].client->response();
  if (response.stage() != http::Parser::Stage::Complete) return {};
  SLUICE_TRY(connections_[index].on_reply(response.message()));
  response.reset();
  idle_.push_back(index);
  --unanswered_;
  return {};
}

Result<> KubeClient::take_events(Connection& watch) {
  http::Parser& response = watch.client->response();
  std::string& body = response.message().body;
  if (response.stage() == http::Parser::Stage::Complete) {
    SLUICE_TRY(expect_ok(response.message()));
    return fail(Code::Unavailable, "the watch has ended");
  }
  const std::size_t whole = body.rfind('\n') + 1;
  for (std::string_view lines(body.data(), whole); !lines.empty();) {
    const Result<codec::Json> event = codec::parse_json(take_until(lines, '\n'));
    SLUICE_TRY(event);
    const Text& type = (*event)["type"].text();
    const codec::Json& object = (*event)["object"];
    if (type == "ERROR") return fail(Code::Unavailable, std::string(object["message"].text()));
    if (type == "BOOKMARK") {
      has_bookmark_ = true;
    } else {
      SLUICE_TRY(watch.on_event(type, object));
    }
  }
  body.erase(0, whole);
  return {};
}

Result<> KubeClient::expect_ok(const http::Message& reply) {
  if (reply.status < 300) return {};
  return fail(Code::Invalid, reply.body);
}

const codec::Json* find_condition(const codec::Json& object, std::string_view type) {
  for (const codec::Json& condition : object["status"]["conditions"].items()) {
    if (condition["type"].text() == type) return &condition;
  }
  return nullptr;
}

bool has_true_condition(const codec::Json& object, std::string_view type) {
  const codec::Json* condition = find_condition(object, type);
  return condition != nullptr && (*condition)["status"].text() == "True";
}

std::string timestamp_of_now() {
  return format_timestamp(std::chrono::floor<Duration>(std::chrono::system_clock::now()));
}

}  // namespace sluice::bench
