#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "net/replication/etcd/grpc_channel.h"
#include "net/replication/etcd/messages.h"
#include "net/replication/options.h"

namespace sluice::replication {

// As much of etcd's API as a group needs, in blocking calls for one thread at a time. It stays with
// a member until that fails, and replaces a token that is refused. An error names the member, and
// is Unavailable if the request was not sent, else OutcomeUnknown.
class Etcd {
 public:
  Etcd(const Options& options, std::stop_token stop, std::size_t first_member = 0)
      : options_(options), stop_(std::move(stop)), channel_(stop_), member_(first_member) {}

  static constexpr std::size_t parallel_txns_max = 16;

  // These try one member.
  Result<TxnResult> run(const Txn& txn);
  // All at once and in any order, so that they share etcd's syncs; any may run twice. Returns
  // whether all have succeeded. Requires at most parallel_txns_max.
  Result<bool> run_in_parallel(std::span<const Txn> txns);
  Result<Lease> keep_alive(std::int64_t lease);
  Result<> compact(std::int64_t revision);  // Fails if that has been done. It can be Forbidden.
  Result<std::string> metrics();            // In Prometheus' text format.

  // These try each member once, until one answers.
  Result<TxnResult> run_on_any_member(const Txn& txn);
  Result<Lease> grant(Duration time_to_live);
  Result<> revoke(std::int64_t lease);

  // Opens `channel` to the present member, and starts a watch on it with the token of the last
  // call. However the watch ends, its last update says that it is canceled.
  Result<> watch(GrpcChannel& channel, std::string_view from, std::string_view to,
                 const std::function<void(const WatchUpdate&)>& on_update) const;
  std::size_t member() const { return member_; }

 private:
  using Answers = std::vector<std::string>;

  const Address& address() const { return options_.etcd[member_].address; }
  const client::Credentials* tls() const;
  Result<> connect();
  Result<> log_in();
  Result<std::string> authenticate(std::string_view request);
  Result<Answers> exchange(std::string_view method, std::span<const std::string_view> requests,
                           Duration timeout);
  Result<Answers> call_all(std::string_view method, std::span<const std::string_view> requests,
                           Duration timeout);
  Result<std::string> call(std::string_view method, std::string_view request, Duration timeout);
  Result<std::string> call_any(std::string_view method, std::string_view request);
  template <class Response>
  Result<Response> read(Result<Response> (*reader)(std::string_view),
                        const Result<std::string>& answer);
  tl::unexpected<Error> leave_member(Code code, std::string_view cause);

  const Options& options_;
  std::stop_token stop_;
  GrpcChannel channel_;  // To the present member.
  std::size_t member_;
  std::string token_;
  std::size_t silences_ = 0;  // Calls in a row that no member has answered.
};

}  // namespace sluice::replication
