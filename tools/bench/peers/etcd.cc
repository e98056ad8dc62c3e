// etcd: a transaction for each request, and a controller, since etcd runs no code of ours. One
// watch serves the controller and the subscriber. The controller admits all that fit in one
// transaction.
//
// Keys: q/unit/N has the priority and the body, q/state/N comes with the admission, and `quota` has
// the number of admissions so far and the part in use.

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <set>
#include <utility>

#include "net/replication/etcd/grpc_channel.h"
#include "net/replication/etcd/messages.h"
#include "tools/bench/harness/etcd_members.h"
#include "tools/bench/harness/typical.h"
#include "tools/bench/peers/peer.h"

namespace sluice::bench {
namespace {

namespace rpc = replication::rpc;
using replication::Txn;

constexpr std::string_view unit_prefix = "q/unit/";
constexpr std::string_view state_prefix = "q/state/";
constexpr std::size_t admissions_per_transaction_max = etcd_operations_max - 1;
// etcd refuses writes while 5,000 wait to be applied.
constexpr std::size_t open_submits_max = 2048;
constexpr Duration etcd_timeout = std::chrono::minutes(1);

std::string state_key(std::size_t index) { return fmt::format("{}{}", state_prefix, index); }

class Etcd final : public Peer {
 public:
  Result<> start(const PeerSetup& setup) {
    quota_ = setup.quota;
    auto members = setup.start_etcd_members();
    SLUICE_TRY(members);
    members_ = *std::move(members);
    // The leader, which spares each write a hop.
    bool leads = false;
    for (std::size_t index = 0; !leads && index < members_.ports.size(); ++index) {
      SLUICE_TRY(channel_.open({.host = "127.0.0.1", .port = members_.ports[index]}, nullptr));
      // A member refuses calls until there is a leader.
      SLUICE_TRY(
          members_.children[index]->await([this] { return call(rpc::status, {}).has_value(); }));
      const auto status = call(rpc::status, {}).and_then(rpc::read_status);
      SLUICE_TRY(status);
      version_ = status->version;
      leads = status->is_leader;
    }
    return start_watch();
  }

  void submit(std::size_t index) override { to_submit_.push_back(index); }

  void finish(std::size_t index) override {
    const std::string key = state_key(index);
    send(Txn().if_value(key, "admitted").put(key, "finished"), [this] { ++replies_->finishes; });
  }

  Result<> exchange(PeerReplies& replies) override {
    replies_ = &replies;
    admit();
    send_submits();
    return exchange();
  }

  Result<std::size_t> count_finished() override {
    return call(rpc::txn, Txn().read(state_prefix, "q/state0").bytes())
        .and_then(rpc::read_txn_result)
        .map([](const replication::TxnResult& states) -> std::size_t {
          return std::ranges::count(states.pairs, "finished", &replication::KeyValue::value);
        });
  }

  std::string version() const override { return version_; }

 private:
  Result<> exchange() {
    SLUICE_TRY(channel_.exchange(etcd_timeout));
    return result_;
  }

  void note(const Result<>& result) {
    if (result_) result_ = result;
  }

  Result<std::string> call(std::string_view method, std::string_view request) {
    std::string answer;
    std::optional<Result<>> status;
    channel_.start({.method = method,
                    .request = request,
                    .on_message = [&](std::string_view message) { answer = message; },
                    .on_end = [&](const Result<>& end) { status = end; }});
    while (!status) SLUICE_TRY(channel_.exchange(etcd_timeout));
    SLUICE_TRY(*status);
    return answer;
  }

  void send(const Txn& txn, std::function<void()> on_success) {
    const auto on_message = [this, done = std::move(on_success)](std::string_view message) {
      const auto result = rpc::read_txn_result(message);
      if (result && result->succeeded) return done();
      note(fail(Code::Conflict, "a transaction's condition does not hold"));
    };
    channel_.start({.method = rpc::txn,
                    .request = txn.bytes(),
                    .on_message = on_message,
                    .on_end = [this](const Result<>& status) { note(status); }});
  }

  Result<> start_watch() {
    const auto on_message = [this](std::string_view message) {
      watching_ = true;
      note(rpc::read_watch_update(message).map([this](const replication::WatchUpdate& update) {
        for (const replication::KeyValue& pair : update.pairs) follow(pair.key, pair.value);
      }));
    };
    channel_.start({.method = rpc::watch,
                    .request = rpc::watch_request("q/", "q0"),
                    .is_stream = true,
                    .on_message = on_message,
                    .on_end = [this](const Result<>&) {
                      note(fail(Code::Unavailable, "the watch has ended"));
                    }});
    while (!watching_) SLUICE_TRY(exchange());
    return {};
  }

  void send_submits() {
    for (; !to_submit_.empty() && open_submits_ < open_submits_max; to_submit_.pop_front()) {
      const std::size_t index = to_submit_.front();
      const std::string key = fmt::format("{}{}", unit_prefix, index);
      Txn transaction;
      transaction.if_created_at(key, 0);
      transaction.put(key, fmt::format("{} {}", typical_priority(index), unit_body(index)));
      ++open_submits_;
      send(transaction, [this] {
        --open_submits_;
        ++replies_->submits;
      });
    }
  }

  void follow(std::string_view key, std::string_view value) {
    const std::size_t index = leading_number(key.substr(key.rfind('/') + 1));
    if (key.starts_with(unit_prefix)) {
      pending_.emplace(-static_cast<std::int64_t>(leading_number(value)), index);
    } else if (value == "admitted") {
      replies_->admitted.push_back(index);
    } else {
      --used_;
    }
  }

  // The quota's value keeps a second controller from admitting against the same room.
  void admit() {
    if (admitting_ || pending_.empty() || used_ == quota_) return;
    Txn transaction;
    if (quota_value_.empty()) {
      transaction.if_created_at("quota", 0);
    } else {
      transaction.if_value("quota", quota_value_);
    }
    for (std::size_t count = 0;
         count < admissions_per_transaction_max && !pending_.empty() && used_ < quota_;
         ++count, ++used_, ++admissions_) {
      transaction.put(state_key(pending_.extract(pending_.begin()).value().second), "admitted");
    }
    quota_value_ = fmt::format("{} {}", admissions_, used_);
    transaction.put("quota", quota_value_);
    admitting_ = true;
    send(transaction, [this] { admitting_ = false; });
  }

  EtcdMembers members_;
  replication::GrpcChannel channel_{{}};
  Result<> result_;  // The first failure of a call.
  std::string version_;
  PeerReplies* replies_ = nullptr;
  bool watching_ = false;
  std::deque<std::size_t> to_submit_;
  std::size_t open_submits_ = 0;

  // The controller's.
  std::set<std::pair<std::int64_t, std::size_t>> pending_;  // By falling priority.
  std::size_t quota_ = 0;
  std::size_t used_ = 0;
  std::size_t admissions_ = 0;
  std::string quota_value_;
  bool admitting_ = false;
};

}  // namespace

Result<std::unique_ptr<Peer>> start_etcd(const PeerSetup& setup) {
  auto etcd = std::make_unique<Etcd>();
  SLUICE_TRY(etcd->start(setup));
  return etcd;
}

}  // namespace sluice::bench
