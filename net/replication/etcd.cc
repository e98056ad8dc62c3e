#include "net/replication/etcd.h"

#include <absl/strings/escaping.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "engine/model/syntax.h"
#include "net/http/client.h"
#include "storage/codec/json/value.h"

namespace sluice::replication {
namespace {

using codec::Json;

// A request that etcd's dying leader has taken is never answered, so waiting longer gains nothing.
constexpr Duration call_timeout = std::chrono::seconds(2);
// Short enough to try a second member within one lease.
constexpr Duration lease_timeout = std::chrono::seconds(1);
constexpr std::size_t quoted_bytes_max = 400;

std::string to_base64(std::string_view bytes) {
  return absl::Base64Escape({bytes.data(), bytes.size()});
}

std::string from_base64(const Json& value) {
  const std::string_view text = value.text();
  std::string bytes;
  absl::Base64Unescape({text.data(), text.size()}, &bytes);
  return bytes;
}

// Numbers of 64 bits travel as strings, and zeros are left out.
std::int64_t number_in(const Json& value) { return parse_integer(value.text()).value_or(0); }

std::string range_fields(std::string_view from, std::string_view to) {
  return fmt::format(R"("key":"{}","range_end":"{}")", to_base64(from), to_base64(to));
}

std::string_view without_last_comma(std::string_view list) {
  return list.substr(0, list.empty() ? 0 : list.size() - 1);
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

Result<http::Message> receive_response(Wire& wire, Duration timeout) {
  http::Parser parser(http::Parser::Reads::Responses);
  while (parser.stage() < http::Parser::Stage::Complete) {
    SLUICE_TRY(wire.await_input(timeout));
    wire.consume(parser.feed(wire.input()));
  }
  if (parser.stage() == http::Parser::Stage::Refused) {
    return fail(Code::Unavailable, "it does not answer in HTTP; does it want https?");
  }
  if (!parser.message().keep_alive) wire.close();
  return std::move(parser.message());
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
  conditions_ += fmt::format(R"({{"key":"{}","target":"CREATE","create_revision":"{}"}},)",
                             to_base64(key), revision);
  return *this;
}

Txn& Txn::if_value(std::string_view key, std::string_view value) {
  conditions_ += fmt::format(R"({{"key":"{}","target":"VALUE","value":"{}"}},)", to_base64(key),
                             to_base64(value));
  return *this;
}

Txn& Txn::put(std::string_view key, std::string_view value, std::int64_t lease) {
  steps_ += fmt::format(R"({{"request_put":{{"key":"{}","value":"{}","lease":"{}"}}}},)",
                        to_base64(key), to_base64(value), lease);
  return *this;
}

Txn& Txn::remove(std::string_view from, std::string_view to) {
  steps_ += fmt::format(R"({{"request_delete_range":{{{}}}}},)", range_fields(from, to));
  return *this;
}

Txn& Txn::read(std::string_view from, std::string_view to, std::size_t limit) {
  steps_ +=
      fmt::format(R"({{"request_range":{{{},"limit":"{}"}}}},)", range_fields(from, to), limit);
  return *this;
}

Txn& Txn::otherwise_read(std::string_view from, std::string_view to) {
  other_steps_ += fmt::format(R"({{"request_range":{{{}}}}},)", range_fields(from, to));
  return *this;
}

std::string Txn::json() const {
  return fmt::format(R"({{"compare":[{}],"success":[{}],"failure":[{}]}})",
                     without_last_comma(conditions_), without_last_comma(steps_),
                     without_last_comma(other_steps_));
}

Result<TxnResult> Etcd::run(const Txn& txn) {
  return call("/v3/kv/txn", txn.json(), call_timeout).map(to_txn_result);
}

Result<bool> Etcd::run_in_parallel(std::span<const Txn> txns) {
  std::vector<std::string> bodies;
  for (const Txn& txn : txns) bodies.push_back(txn.json());
  return call_all("/v3/kv/txn", bodies, call_timeout).map([](const std::vector<Json>& answers) {
    return std::ranges::all_of(answers, [](const Json& one) { return one["succeeded"].is_true(); });
  });
}

Result<std::string> Etcd::metrics() {
  Result<http::Message> response =
      send_all("GET", "/metrics", std::array{std::string()}).and_then([&] {
        return receive_response(wires_.front(), call_timeout);
      });
  if (!response) return leave_member(Code::Unavailable, response.error().message);
  return std::move(response->body);
}

Result<Lease> Etcd::keep_alive(std::int64_t lease) {
  return call("/v3/lease/keepalive", fmt::format(R"({{"ID":"{}"}})", lease), lease_timeout)
      .map(to_lease);
}

Result<TxnResult> Etcd::insist(const Txn& txn) {
  return call_any("/v3/kv/txn", txn.json()).map(to_txn_result);
}

Result<Lease> Etcd::grant(Duration time_to_live) {
  const auto seconds = std::chrono::ceil<std::chrono::seconds>(time_to_live).count();
  return call_any("/v3/lease/grant", fmt::format(R"({{"TTL":"{}"}})", seconds)).map(to_lease);
}

Result<> Etcd::revoke(std::int64_t lease) {
  SLUICE_TRY(call_any("/v3/lease/revoke", fmt::format(R"({{"ID":"{}"}})", lease)));
  return {};
}

Result<> Etcd::compact(std::int64_t revision) {
  SLUICE_TRY(
      call("/v3/kv/compaction", fmt::format(R"({{"revision":"{}"}})", revision), call_timeout));
  return {};
}

Result<> Etcd::watch(Wire& wire, std::string_view from, std::string_view to) const {
  wire.close();
  return send(wire, "POST", "/v3/watch",
              fmt::format(R"({{"create_request":{{{}}}}})", range_fields(from, to)));
}

Result<> Etcd::send(Wire& wire, std::string_view method, std::string_view path,
                    std::string_view body) const {
  const EtcdMember& member = options_.etcd[member_];
  if (!wire.is_open())
    SLUICE_TRY(wire.open(member.address, member.tls ? &options_.etcd_tls : nullptr));
  // A member that has no leader then says so at once.
  wire.write(http::format_request(method, path, "Grpc-Metadata-Hasleader: true\r\n", body,
                                  to_string(member.address)));
  return {};
}

Result<> Etcd::send_all(std::string_view method, std::string_view path,
                        std::span<const std::string> bodies) {
  while (wires_.size() < bodies.size()) wires_.emplace_back(stop_);
  for (std::size_t index = 0; index < bodies.size(); ++index) {
    Wire& wire = wires_[index];
    // A request that is sent on a connection which the member has closed would be in doubt.
    if (pollfd idle = wire.interest(); poll(&idle, 1, 0) > 0) wire.close();
    SLUICE_TRY(send(wire, method, path, bodies[index]));
    if (!stop_.stop_requested()) wire.send();
  }
  return {};
}

Result<std::vector<Json>> Etcd::call_all(std::string_view path, std::span<const std::string> bodies,
                                         Duration timeout) {
  const std::uint64_t sent_before = bytes_sent();
  std::vector<Json> answers;
  Result<> called = send_all("POST", path, bodies);
  while (called && answers.size() < bodies.size()) {
    called = receive_response(wires_[answers.size()], timeout)
                 .and_then(read_answer)
                 .map([&](Json answer) { answers.push_back(std::move(answer)); });
  }
  if (called) return answers;
  return leave_member(bytes_sent() == sent_before ? Code::Unavailable : Code::OutcomeUnknown,
                      called.error().message);
}

Result<Json> Etcd::call(std::string_view path, const std::string& body, Duration timeout) {
  return call_all(path, {&body, 1}, timeout).map([](std::vector<Json> answers) {
    return std::move(answers.front());
  });
}

std::uint64_t Etcd::bytes_sent() const {
  std::uint64_t total = 0;
  for (const Wire& wire : wires_) total += wire.bytes_sent();
  return total;
}

tl::unexpected<Error> Etcd::leave_member(Code code, std::string_view cause) {
  for (Wire& wire : wires_) wire.close();
  const EtcdMember& member = options_.etcd[member_];
  member_ = (member_ + 1) % options_.etcd.size();
  return fail(code, fmt::format("cannot use etcd at {}: {}", to_string(member), cause));
}

Result<Json> Etcd::call_any(std::string_view path, const std::string& body) {
  Result<Json> answer = call(path, body, call_timeout);
  for (std::size_t tried = 1; !answer && tried < options_.etcd.size(); ++tried) {
    answer = call(path, body, call_timeout);
  }
  return answer;
}

}  // namespace sluice::replication
