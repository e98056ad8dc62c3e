#include "net/replication/etcd.h"

#include <absl/strings/escaping.h>
#include <fmt/core.h>

#include <algorithm>

#include "engine/model/syntax.h"

namespace sluice::replication {
namespace {

using codec::Json;

// A request that etcd's dying leader has taken is never answered, so waiting longer gains nothing.
constexpr Duration call_timeout = std::chrono::seconds(2);
// Short enough to try a second member within one lease.
constexpr Duration lease_timeout = std::chrono::seconds(1);
constexpr std::size_t quoted_bytes_max = 400;

Json to_base64(std::string_view bytes) {
  return Json::string(absl::Base64Escape({bytes.data(), bytes.size()}));
}

std::string from_base64(const Json& value) {
  const std::string_view text = value.text();
  std::string bytes;
  absl::Base64Unescape({text.data(), text.size()}, &bytes);
  return bytes;
}

// Numbers of 64 bits travel as strings, and zeros are left out.
std::int64_t number_in(const Json& value) { return parse_integer(value.text()).value_or(0); }
Json to_number(std::int64_t value) { return Json::string(std::to_string(value)); }

Json object_of(std::string_view name, Json value) {
  return Json::object({{name, std::move(value)}});
}

Json to_range(std::string_view from, std::string_view to) {
  return Json::object({{"key", to_base64(from)}, {"range_end", to_base64(to)}});
}

TxnResult to_txn_result(const Json& answer) {
  TxnResult result{answer["succeeded"].is_true(), number_in(answer["header"]["revision"]),
                   number_in(answer["header"]["raft_term"])};
  for (const Json& response : answer["responses"].items()) {
    for (const Json& pair : response["response_range"]["kvs"].items()) {
      result.pairs.push_back({from_base64(pair["key"]), from_base64(pair["value"]),
                              number_in(pair["create_revision"]), number_in(pair["mod_revision"])});
    }
  }
  return result;
}

Lease to_lease(const Json& answer) {
  return {number_in(answer["ID"]), std::chrono::seconds(number_in(answer["TTL"])),
          number_in(answer["header"]["raft_term"])};
}

Result<http::Message> receive_response(http::Client& client, Duration timeout) {
  client.set_timeout(timeout);
  Result<http::Message> response = client.receive();
  if (!response && response.error().code == Code::Malformed) {
    return fail(Code::Unavailable, "it does not answer in HTTP; does it want https?");
  }
  if (response && !response->keep_alive) client.connection().close();
  return response;
}

// What to do about the refusals that come from how etcd is set up.
std::string_view remedy_for(int status, std::string_view text) {
  const auto says = [&](std::string_view words) { return text.find(words) != std::string::npos; };
  if (says("user name is empty") || says("etcdserver: permission denied") || says("CommonName")) {
    return "; etcd's own authentication must be off (`etcdctl auth disable`), with "
           "--client-cert-auth in its place";
  }
  if (status == 404 && !says("etcdserver:")) {
    return "; this must be etcd's client port, with its JSON gateway on: --enable-grpc-gateway, "
           "which under --config-file is off unless the file has `enable-grpc-gateway: true`";
  }
  return {};
}

// A call that could stream wraps its answer, and its error too. What is refused before the gateway
// comes as plain text.
Result<Json> read_answer(const http::Message& response) {
  const Json body = codec::parse_json(response.body).value_or(Json());
  const Json& answer = body["result"].is_object() ? body["result"] : body;
  if (response.status == 200 && answer["header"].is_object()) return answer;
  const Text& message = (body["error"].is_object() ? body["error"] : body)["message"].text();
  const std::string text =
      !message.empty() ? printable(message)
                       : fmt::format(R"(it answers with status {}, "{}")", response.status,
                                     printable(trim(response.body).substr(0, quoted_bytes_max)));
  return fail(Code::Unavailable, text + std::string(remedy_for(response.status, text)));
}

}  // namespace

Txn& Txn::if_created_at(std::string_view key, std::int64_t revision) {
  conditions_.push_back(Json::object({{"key", to_base64(key)},
                                      {"target", Json::string("CREATE")},
                                      {"create_revision", to_number(revision)}}));
  return *this;
}

Txn& Txn::if_value(std::string_view key, std::string_view value) {
  conditions_.push_back(Json::object(
      {{"key", to_base64(key)}, {"target", Json::string("VALUE")}, {"value", to_base64(value)}}));
  return *this;
}

Txn& Txn::put(std::string_view key, std::string_view value, std::int64_t lease) {
  const Json fields = Json::object(
      {{"key", to_base64(key)}, {"value", to_base64(value)}, {"lease", to_number(lease)}});
  steps_.push_back(object_of("request_put", fields));
  return *this;
}

Txn& Txn::remove(std::string_view from, std::string_view to) {
  steps_.push_back(object_of("request_delete_range", to_range(from, to)));
  return *this;
}

Txn& Txn::read(std::string_view from, std::string_view to, std::size_t limit) {
  Json range = to_range(from, to);
  range.set("limit", to_number(static_cast<std::int64_t>(limit)));
  steps_.push_back(object_of("request_range", std::move(range)));
  return *this;
}

Txn& Txn::otherwise_read(std::string_view from, std::string_view to) {
  other_steps_.push_back(object_of("request_range", to_range(from, to)));
  return *this;
}

Json Txn::to_json() const {
  return Json::object({{"compare", Json::array(conditions_)},
                       {"success", Json::array(steps_)},
                       {"failure", Json::array(other_steps_)}});
}

Result<TxnResult> Etcd::run(const Txn& txn) {
  return call("/v3/kv/txn", txn.to_json(), call_timeout).map(to_txn_result);
}

Result<bool> Etcd::run_in_parallel(std::span<const Txn> txns) {
  std::vector<Json> requests;
  for (const Txn& txn : txns) requests.push_back(txn.to_json());
  return call_all("/v3/kv/txn", requests, call_timeout).map([](const std::vector<Json>& answers) {
    return std::ranges::all_of(answers, [](const Json& one) { return one["succeeded"].is_true(); });
  });
}

Result<std::string> Etcd::metrics() {
  Result<http::Message> response = send(0, "GET", "/metrics", {}).and_then([&] {
    return receive_response(clients_.front(), call_timeout);
  });
  if (!response) return leave_member(Code::Unavailable, response.error().message);
  return std::move(response->body);
}

Result<Lease> Etcd::keep_alive(std::int64_t lease) {
  return call("/v3/lease/keepalive", object_of("ID", to_number(lease)), lease_timeout)
      .map(to_lease);
}

Result<TxnResult> Etcd::run_on_any_member(const Txn& txn) {
  return call_any("/v3/kv/txn", txn.to_json()).map(to_txn_result);
}

Result<Lease> Etcd::grant(Duration time_to_live) {
  const auto seconds = std::chrono::ceil<std::chrono::seconds>(time_to_live).count();
  return call_any("/v3/lease/grant", object_of("TTL", to_number(seconds))).map(to_lease);
}

Result<> Etcd::revoke(std::int64_t lease) {
  SLUICE_TRY(call_any("/v3/lease/revoke", object_of("ID", to_number(lease))));
  return {};
}

Result<> Etcd::compact(std::int64_t revision) {
  SLUICE_TRY(call("/v3/kv/compaction", object_of("revision", to_number(revision)), call_timeout));
  return {};
}

Result<> Etcd::watch(http::BlockingConnection& connection, std::string_view from,
                     std::string_view to) const {
  connection.close();
  return write_request(connection, "POST", "/v3/watch",
                       to_string(object_of("create_request", to_range(from, to))));
}

Result<> Etcd::write_request(http::BlockingConnection& connection, std::string_view method,
                             std::string_view path, std::string_view body) const {
  const EtcdMember& member = options_.etcd[member_];
  if (!connection.is_open()) {
    SLUICE_TRY(connection.open(member.address, member.tls ? &options_.etcd_tls : nullptr));
  }
  // A member that has no leader then says so at once.
  connection.write(http::format_request(method, path, "Grpc-Metadata-Hasleader: true\r\n", body,
                                        to_string(member.address)));
  return {};
}

// It does not block. What the socket does not take now is sent while the response is awaited.
Result<> Etcd::send(std::size_t client, std::string_view method, std::string_view path,
                    std::string_view body) {
  while (clients_.size() <= client) clients_.emplace_back(stop_);
  http::BlockingConnection& connection = clients_[client].connection();
  // A request that is sent on a connection which the member has closed would be in doubt.
  if (pollfd idle = connection.interest(); poll(&idle, 1, 0) > 0) connection.close();
  SLUICE_TRY(write_request(connection, method, path, body));
  if (!stop_.stop_requested()) connection.send();
  return {};
}

Result<std::vector<Json>> Etcd::call_all(std::string_view path, std::span<const Json> requests,
                                         Duration timeout) {
  const std::uint64_t sent_before = bytes_sent();
  Result<> called;
  for (std::size_t index = 0; called && index < requests.size(); ++index) {
    called = send(index, "POST", path, to_string(requests[index]));
  }
  std::vector<Json> answers;
  while (called && answers.size() < requests.size()) {
    called = receive_response(clients_[answers.size()], timeout)
                 .and_then(read_answer)
                 .map([&](Json answer) { answers.push_back(std::move(answer)); });
  }
  if (called) return answers;
  return leave_member(bytes_sent() == sent_before ? Code::Unavailable : Code::OutcomeUnknown,
                      called.error().message);
}

Result<Json> Etcd::call(std::string_view path, const Json& request, Duration timeout) {
  return call_all(path, {&request, 1}, timeout).map([](std::vector<Json> answers) {
    return std::move(answers.front());
  });
}

std::uint64_t Etcd::bytes_sent() const {
  std::uint64_t total = 0;
  for (const http::Client& client : clients_) total += client.connection().bytes_sent();
  return total;
}

tl::unexpected<Error> Etcd::leave_member(Code code, std::string_view cause) {
  for (http::Client& client : clients_) client.connection().close();
  const EtcdMember& member = options_.etcd[member_];
  member_ = (member_ + 1) % options_.etcd.size();
  return fail(code, fmt::format("cannot use etcd at {}: {}", to_string(member), cause));
}

Result<Json> Etcd::call_any(std::string_view path, const Json& request) {
  Result<Json> answer = call(path, request, call_timeout);
  for (std::size_t tried = 1; !answer && tried < options_.etcd.size(); ++tried) {
    answer = call(path, request, call_timeout);
  }
  return answer;
}

}  // namespace sluice::replication
