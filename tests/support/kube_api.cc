#include "tests/support/kube_api.h"

#include <fmt/core.h>

#include <fstream>
#include <stdexcept>

#include "engine/model/syntax.h"
#include "storage/codec/json/yaml.h"
#include "tests/support/eventually.h"

namespace sluice::test {
namespace {

using codec::Json;

template <class T>
T or_throw(Result<T> result) {
  if (!result) throw std::runtime_error(to_string(result.error()));
  if constexpr (!std::is_void_v<T>) return std::move(*result);
}

Json step_into(const Json& value, std::string_view word) {
  if (!value.is_array()) return value[word];
  if (const auto index = parse_integer(word)) {
    return *index < std::ssize(value.items()) ? value.items()[*index] : Json();
  }
  for (const Json& item : value.items()) {
    if (item["type"].text() == word) return item;
  }
  return {};
}

Arguments with_http(Arguments flags) {
  flags.insert(flags.end(), {"--http", "127.0.0.1:0"});
  return flags;
}

}  // namespace

Json yaml(std::string_view text) { return or_throw(codec::parse_yaml(text)).at(0).value; }

std::string at(const Json& document, std::string_view path) {
  Json value = document;
  while (!path.empty()) value = step_into(value, take_until(path, '.'));
  return value.is_string() ? value.text().str() : to_string(value);
}

std::string workload(std::string_view metadata, int cpu, int priority) {
  return fmt::format(
      "{{apiVersion: kueue.x-k8s.io/v1beta2, kind: Workload, metadata: {{{}}}, spec: {{"
      "queueName: q, priority: {}, podSets: [{{name: main, count: 1, template: {{spec: {{"
      "containers: [{{name: c, resources: {{requests: {{cpu: '{}'}}}}}}]}}}}}}]}}}}",
      metadata, priority, cpu);
}

std::string time_now() {
  return format_timestamp(std::chrono::floor<Duration>(std::chrono::system_clock::now()));
}

std::string Answer::names() const {
  std::string all;
  for (const Json& item : body["items"].items()) {
    all += (all.empty() ? "" : " ") + at(item, "metadata.name");
  }
  return all;
}

Json KubeWatch::next() {
  const std::optional<std::string> line = or_throw(client_->receive_line());
  return line ? or_throw(codec::parse_json(*line)) : Json();
}

std::string KubeWatch::next_line() {
  const Json event = next();
  return event.is_null() ? "end" : at(event, "type") + ' ' + at(event, "object.metadata.name");
}

KubeServer::KubeServer(Arguments flags, Arguments launcher)
    : Server(with_http(std::move(flags)), std::move(launcher)) {}

std::unique_ptr<http::Client> KubeServer::connect() const {
  return or_throw(http::Client::connect(or_throw(parse_address(http_address())), wait_limit));
}

Answer KubeServer::exchange(std::string_view request) const {
  http::Message message = or_throw(connect()->call(request));
  const bool is_json = message.header("content-type") == "application/json";
  return {message.status, is_json ? or_throw(codec::parse_json(message.body)) : Json(), message};
}

Answer KubeServer::get(const std::string& target, std::string_view accept) const {
  return exchange(http::format_request("GET", target, fmt::format("Accept: {}\r\n", accept)));
}

Answer KubeServer::send(std::string_view method, const std::string& target, std::string_view body,
                        std::string_view type) const {
  return exchange(http::format_request(method, target,
                                       fmt::format("Content-Type: application/{}\r\n", type),
                                       body.empty() ? "" : to_string(yaml(body))));
}

Answer KubeServer::post(const std::string& target, std::string_view body) const {
  return send("POST", target, body);
}

Answer KubeServer::merge(const std::string& target, std::string_view patch) const {
  return send("PATCH", target, patch, "merge-patch+json");
}

Answer KubeServer::apply(const std::string& target, std::string_view intent) const {
  return send("PATCH", target, intent, "apply-patch+yaml");
}

KubeWatch KubeServer::watch(const std::string& target, std::string_view accept) const {
  std::unique_ptr<http::Client> client = connect();
  or_throw(
      client->send(http::format_request("GET", target, fmt::format("Accept: {}\r\n", accept))));
  while (client->response().stage() < http::Parser::Stage::Body) or_throw(client->read());
  return KubeWatch(std::move(client));
}

void KubeServer::create_queue(int cpu) const {
  const std::pair<std::string, std::string> objects[] = {
      {"/resourceflavors", "metadata: {name: f}"},
      {"/clusterqueues",
       fmt::format("{{metadata: {{name: q}}, spec: {{namespaceSelector: {{}}, preemption: {{"
                   "withinClusterQueue: LowerPriority}}, resourceGroups: [{{coveredResources: "
                   "[cpu], flavors: [{{name: f, resources: [{{name: cpu, nominalQuota: {}}}]}}]}}]"
                   "}}}}",
                   cpu)},
      {"/namespaces/default/localqueues", "{metadata: {name: q}, spec: {clusterQueue: q}}"},
  };
  for (const auto& [collection, body] : objects) {
    const Answer answer = post(kueue + collection, body);
    if (answer.status != 201) throw std::runtime_error(answer.message.body);
  }
}

void KubeServer::await(const std::string& target, std::string_view path,
                       std::string_view value) const {
  Answer answer;
  if (eventually([&] { return (answer = get(target))[path] == value; })) return;
  throw std::runtime_error(fmt::format("{} is not {} in {}", path, value, answer.message.body));
}

std::string KubeServer::kubeconfig() const {
  const Exit printed = sluice({"kubeconfig"});
  if (!printed.ok()) throw std::runtime_error(printed.err);
  std::string path = directory() / "kubeconfig";
  std::ofstream(path) << printed.out;
  return path;
}

}  // namespace sluice::test
