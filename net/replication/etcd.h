#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "net/http/client.h"
#include "net/replication/options.h"
#include "storage/codec/json/value.h"

// As much of etcd's API as a group needs, through the JSON gateway of its client port.
namespace sluice::replication {

// One atomic step. A range is from its first key up to, and without, its second.
class Txn {
 public:
  Txn& if_created_at(std::string_view key, std::int64_t revision);  // 0 for a missing key.
  Txn& if_value(std::string_view key, std::string_view value);

  Txn& put(std::string_view key, std::string_view value, std::int64_t lease = 0);
  Txn& remove(std::string_view from, std::string_view to);
  Txn& read(std::string_view from, std::string_view to, std::size_t limit = 0);
  Txn& otherwise_read(std::string_view from, std::string_view to);

  codec::Json to_json() const;

 private:
  List<codec::Json> conditions_;
  List<codec::Json> steps_;
  List<codec::Json> other_steps_;
};

struct KeyValue {
  std::string key;
  std::string value;
  std::int64_t created_at = 0;
  std::int64_t modified_at = 0;
};

struct TxnResult {
  bool succeeded = false;
  std::int64_t revision = 0;
  std::int64_t raft_term = 0;
  std::vector<KeyValue> pairs;  // Of all its reads, which are linearizable.
};

struct Lease {
  std::int64_t id = 0;
  Duration time_to_live{};  // Zero once it has ended.
  std::int64_t raft_term = 0;
};

// Blocking calls, for one thread at a time. It stays with a member until that fails. An error names
// the member, and is Unavailable if the request was not sent, else OutcomeUnknown.
class Etcd {
 public:
  Etcd(const Options& options, std::stop_token stop, std::size_t first_member = 0)
      : options_(options), stop_(std::move(stop)), member_(first_member) {}

  static constexpr std::size_t parallel_txns_max = 16;

  // These try one member.
  Result<TxnResult> run(const Txn& txn);
  // In any order, each on a connection of its own, so that they share etcd's syncs. Returns whether
  // all have succeeded. Requires at most parallel_txns_max.
  Result<bool> run_in_parallel(std::span<const Txn> txns);
  Result<Lease> keep_alive(std::int64_t lease);
  Result<std::string> metrics();  // In Prometheus' text format.

  // These try each member once, until one answers.
  Result<TxnResult> run_on_any_member(const Txn& txn);
  Result<Lease> grant(Duration time_to_live);
  Result<> revoke(std::int64_t lease);

  Result<> compact(std::int64_t revision);  // Fails if that has been done.

  // Opens `connection` to the present member, which sends something on it whenever the range
  // changes.
  Result<> watch(http::BlockingConnection& connection, std::string_view from,
                 std::string_view to) const;
  std::size_t member() const { return member_; }

 private:
  Result<> write_request(http::BlockingConnection& connection, std::string_view method,
                         std::string_view path, std::string_view body) const;
  Result<> send(std::size_t client, std::string_view method, std::string_view path,
                std::string_view body);
  Result<std::vector<codec::Json>> call_all(std::string_view path,
                                            std::span<const codec::Json> requests,
                                            Duration timeout);
  Result<codec::Json> call(std::string_view path, const codec::Json& request, Duration timeout);
  Result<codec::Json> call_any(std::string_view path, const codec::Json& request);
  std::uint64_t bytes_sent() const;
  tl::unexpected<Error> leave_member(Code code, std::string_view cause);

  const Options& options_;
  std::stop_token stop_;
  std::deque<http::Client> clients_;  // To the present member.
  std::size_t member_;
};

}  // namespace sluice::replication
