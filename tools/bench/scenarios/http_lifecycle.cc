#include "tools/bench/scenarios/http_lifecycle.h"

#include <fmt/core.h>
#include <poll.h>

#include <algorithm>
#include <deque>
#include <memory>
#include <vector>

#include "engine/model/syntax.h"
#include "net/http/client.h"
#include "storage/codec/json/objects.h"
#include "tools/bench/harness/workload.h"

namespace sluice::bench {
namespace {

constexpr std::size_t http_connections_max = 128;  // Each has one request at a time.
constexpr std::chrono::milliseconds http_timeout = std::chrono::seconds(30);
constexpr std::string_view workloads_path =
    "/apis/kueue.x-k8s.io/v1beta2/namespaces/default/workloads";

std::string create_request(std::size_t index) {
  Object unit = make_object(unit_key(index));
  unit.definition = typical_unit(index);
  std::string body;
  codec::write_object(body, unit);
  return http::format_request("POST", workloads_path, "Content-Type: application/json\r\n", body);
}

std::string finish_request(std::string_view name) {
  return http::format_request(
      "PATCH", fmt::format("{}/{}/status?fieldManager=bench&force=true", workloads_path, name),
      "Content-Type: application/apply-patch+yaml\r\n",
      fmt::format(
          R"({{"apiVersion":"kueue.x-k8s.io/v1beta2","kind":"Workload",)"
          R"("metadata":{{"name":"{}"}},"status":{{"conditions":[{{"type":"Finished",)"
          R"("status":"True","reason":"Succeeded","message":"",)"
          R"("lastTransitionTime":"{}"}}]}}}})",
          name, format_timestamp(std::chrono::floor<Duration>(std::chrono::system_clock::now()))));
}

bool has_true_condition(const codec::Json& unit, std::string_view type) {
  return std::ranges::any_of(unit["status"]["conditions"].items(), [&](const codec::Json& found) {
    return found["type"].text() == type && found["status"].text() == "True";
  });
}

class HttpDriver {
 public:
  HttpDriver(const LifecycleLoad& load, Samples& admission_micros)
      : load_(load), admission_micros_(admission_micros) {}

  Result<> run(const Address& address) {
    SLUICE_TRY(connect(address));
    while (finished_ < load_.units || replies_ < 2 * load_.units) {
      SLUICE_TRY(send_requests());
      if (poll(sockets_.data(), sockets_.size(), static_cast<int>(http_timeout.count())) == 0) {
        return fail(Code::Timeout, "the server has stopped answering");
      }
      for (std::size_t at = 0; at < clients_.size(); ++at) {
        if (std::exchange(sockets_[at].revents, 0) == 0) continue;
        SLUICE_TRY(clients_[at]->read());
        SLUICE_TRY(at == 0 ? take_events() : take_reply(*clients_[at]));
      }
    }
    SLUICE_TRY(expect_count("creation events", created_, load_.units));
    return expect_count("admission events", admitted_, load_.units);
  }

 private:
  http::Client& watch() { return *clients_.front(); }

  Result<> connect(const Address& address) {
    while (clients_.size() <= std::min(load_.window, http_connections_max)) {
      auto client = http::Client::connect(address, http_timeout);
      SLUICE_TRY(client);
      if (!clients_.empty()) idle_.push_back(client->get());
      sockets_.push_back({.fd = (*client)->descriptor(), .events = POLLIN});
      clients_.push_back(std::move(*client));
    }
    // Its bookmark shows that the watch is in place before the first unit is.
    SLUICE_TRY(watch().send(http::format_request(
        "GET", fmt::format("{}?watch=true&sendInitialEvents=true&allowWatchBookmarks=true",
                           workloads_path))));
    SLUICE_TRY(watch().receive_line());
    return {};
  }

  Result<> send_requests() {
    for (; !idle_.empty(); idle_.pop_back()) {
      if (!running_.empty()) {
        SLUICE_TRY(idle_.back()->send(finish_request(running_.front())));
        running_.pop_front();
      } else if (submitted_at_.size() < std::min(load_.units, finished_ + load_.window)) {
        submitted_at_.push_back(clock_.micros());
        SLUICE_TRY(idle_.back()->send(create_request(submitted_at_.size() - 1)));
      } else {
        break;
      }
    }
    return {};
  }

  Result<> take_reply(http::Client& client) {
    http::Parser& response = client.response();
    if (response.stage() != http::Parser::Stage::Complete) return {};
    if (response.message().status >= 300) return fail(Code::Invalid, response.message().body);
    response.reset();
    idle_.push_back(&client);
    ++replies_;
    return {};
  }

  Result<> take_events() {
    if (watch().response().stage() == http::Parser::Stage::Complete) {
      return fail(Code::Unavailable, "the watch has ended");
    }
    std::string& body = watch().response().message().body;
    const std::size_t whole = body.rfind('\n') + 1;
    for (std::string_view lines(body.data(), whole); !lines.empty();) {
      const Result<codec::Json> event = codec::parse_json(take_until(lines, '\n'));
      SLUICE_TRY(event);
      follow((*event)["type"].text(), (*event)["object"]);
    }
    body.erase(0, whole);
    return {};
  }

  void follow(const Text& type, const codec::Json& unit) {
    if (type == "ADDED") ++created_;
    if (type != "MODIFIED") return;
    if (has_true_condition(unit, condition::finished)) {
      ++finished_;
    } else if (has_true_condition(unit, condition::admitted)) {
      ++admitted_;
      running_.push_back(unit["metadata"]["name"].text());
      const std::size_t index = unit_index({.name = running_.back()});
      admission_micros_.add(clock_.micros() - submitted_at_.at(index));
    }
  }

  const LifecycleLoad& load_;
  Samples& admission_micros_;
  const Stopwatch clock_;
  std::vector<std::unique_ptr<http::Client>> clients_;  // The first holds the watch.
  std::vector<pollfd> sockets_;                         // Of each client.
  std::vector<http::Client*> idle_;
  std::deque<Text> running_;  // Admitted, and their finish is not yet sent.
  std::vector<double> submitted_at_;
  std::size_t replies_ = 0;
  std::size_t created_ = 0;
  std::size_t admitted_ = 0;
  std::size_t finished_ = 0;
};

}  // namespace

Result<> drive_over_http(const std::string& address, const LifecycleLoad& load,
                         Samples& admission_micros) {
  return parse_address(address).and_then(
      [&](const Address& parsed) { return HttpDriver(load, admission_micros).run(parsed); });
}

}  // namespace sluice::bench
