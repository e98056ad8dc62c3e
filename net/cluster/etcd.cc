#include "net/cluster/etcd.h"

#include <absl/strings/escaping.h>
#include <fmt/core.h>

#include "engine/model/syntax.h"
#include "net/http/client.h"
#include "storage/codec/json/value.h"

namespace sluice::cluster {
namespace {

using codec::Json;

// A request that etcd's dying leader has taken is never answered, so waiting longer gains nothing.
constexpr Duration call_patience = std::chrono::seconds(2);
// Short enough to try a second member within one lease.
constexpr Duration lease_patience = std::chrono::seconds(1);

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

// A call that could stream wraps its answer, and its error too.
Result<Json> read_answer(const http::Message& response) {
  const Json body = codec::parse_json(response.body).value_or(Json());
  const Json& answer = body["result"].is_object() ? body["result"] : body;
  if (response.status == 200 && answer["header"].is_object()) return answer;
  const Text& message = (body["error"].is_object() ? body["error"] : body)["message"].text();
  if (!message.empty()) return fail(Code::Unavailable, printable(message));
  return fail(Code::Unavailable,
              fmt::format("it answers with status {} and not as etcd's client port would; is "
                          "--enable-grpc-gateway on?",
                          response.status));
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
  return call("/v3/kv/txn", txn.json(), call_patience).map(to_txn_result);
}

Result<Lease> Etcd::keep_alive(std::int64_t lease) {
  return call("/v3/lease/keepalive", fmt::format(R"({{"ID":"{}"}})", lease), lease_patience)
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
      call("/v3/kv/compaction", fmt::format(R"({{"revision":"{}"}})", revision), call_patience));
  return {};
}

Result<> Etcd::watch(Wire& wire, std::string_view from, std::string_view to) const {
  wire.close();
  return send(wire, "/v3/watch",
              fmt::format(R"({{"create_request":{{{}}}}})", range_fields(from, to)));
}

Result<> Etcd::send(Wire& wire, std::string_view path, std::string_view body) const {
  const EtcdMember& member = options_.etcd[member_];
  if (!wire.is_open())
    SLUICE_TRY(wire.open(member.address, member.tls ? &options_.etcd_tls : nullptr));
  // A member that has no leader then says so at once.
  wire.write(http::format_request("POST", path, "Grpc-Metadata-Hasleader: true\r\n", body,
                                  to_string(member.address)));
  return {};
}

Result<Json> Etcd::exchange(std::string_view path, std::string_view body, Duration patience) {
  // A request that is sent on a connection which the member has closed would be in doubt.
  if (pollfd idle = wire_.interest(); poll(&idle, 1, 0) > 0) wire_.close();
  SLUICE_TRY(send(wire_, path, body));
  http::Parser parser(http::Parser::Reads::Responses);
  while (parser.stage() < http::Parser::Stage::Complete) {
    SLUICE_TRY(wire_.await_input(patience));
    wire_.consume(parser.feed(wire_.input()));
  }
  if (parser.stage() == http::Parser::Stage::Refused) {
    return fail(Code::Unavailable, "it does not answer in HTTP; does it want https?");
  }
  if (!parser.message().keep_alive) wire_.close();
  return read_answer(parser.message());
}

Result<Json> Etcd::call(std::string_view path, std::string_view body, Duration patience) {
  const std::uint64_t sent_before = wire_.bytes_sent();
  Result<Json> answer = exchange(path, body, patience);
  if (answer) return answer;
  wire_.close();
  const EtcdMember& member = options_.etcd[member_];
  member_ = (member_ + 1) % options_.etcd.size();
  return fail(wire_.bytes_sent() == sent_before ? Code::Unavailable : Code::OutcomeUnknown,
              fmt::format("cannot use etcd at {}: {}", to_string(member), answer.error().message));
}

Result<Json> Etcd::call_any(std::string_view path, std::string_view body) {
  Result<Json> answer = call(path, body, call_patience);
  for (std::size_t tried = 1; !answer && tried < options_.etcd.size(); ++tried) {
    answer = call(path, body, call_patience);
  }
  return answer;
}

}  // namespace sluice::cluster
