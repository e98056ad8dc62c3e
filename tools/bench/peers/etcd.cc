// etcd: a transaction for each request, and a controller, since etcd runs no code of ours. One
// watch serves the controller and the subscriber. The controller admits all that fit in one
// transaction.
//
// Keys: q/unit/N has the priority and the body, q/state/N comes with the admission, and `quota` has
// the part in use.

#include <fmt/core.h>

#include <deque>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>
#include <set>
#include <utility>

#include "tools/bench/harness/etcd_members.h"
#include "tools/bench/harness/typical.h"
#include "tools/bench/peers/grpc.h"
#include "tools/bench/peers/peer.h"

namespace sluice::bench {
namespace {

constexpr std::string_view unit_prefix = "q/unit/";
constexpr std::string_view state_prefix = "q/state/";
constexpr std::size_t admissions_per_transaction_max = etcd_operations_max - 1;
// etcd refuses writes while 5,000 wait to be applied.
constexpr std::size_t open_submits_max = 2048;

// The numbers of fields and enumerants in etcd's rpc.proto and kv.proto.
namespace rpc {
constexpr int txn_compare = 1, txn_success = 2, txn_succeeded = 2, op_put = 2;
constexpr int compare_target = 2, compare_key = 3, compare_version = 4, compare_value = 7;
constexpr int target_version = 0, target_value = 3;
constexpr int key = 1, put_value = 2, range_end = 2, range_kvs = 2, kv_value = 5;
constexpr int watch_create = 1, watch_created = 3, watch_events = 11, event_kv = 2;
constexpr int header = 1, header_member = 2, status_version = 2, status_leader = 4;
}  // namespace rpc

// The first field of bytes with that number, or nothing.
std::string_view bytes_field(std::string_view message, int number) {
  protozero::pbf_reader reader(message.data(), message.size());
  if (!reader.next(number)) return {};
  const protozero::data_view bytes = reader.get_view();
  return {bytes.data(), bytes.size()};
}

std::uint64_t number_field(std::string_view message, int number) {
  protozero::pbf_reader reader(message.data(), message.size());
  return reader.next(number) ? reader.get_uint64() : 0;
}

// Protobuf leaves out a flag that is false.
bool has_field(std::string_view message, int number) {
  return protozero::pbf_reader(message.data(), message.size()).next(number);
}

template <class Visit>
void visit_fields(std::string_view message, int number, Visit visit) {
  for (protozero::pbf_reader reader(message.data(), message.size()); reader.next(number);) {
    const protozero::data_view bytes = reader.get_view();
    visit(std::string_view(bytes.data(), bytes.size()));
  }
}

// For a range or a watch: every key with a prefix that ends in '/'.
void add_prefix(protozero::pbf_writer& request, std::string_view prefix) {
  std::string key(prefix);
  request.add_bytes(rpc::key, key);
  ++key.back();
  request.add_bytes(rpc::range_end, key);
}

class EtcdTransaction {
 public:
  // A missing key has the version 0.
  void require_version(const std::string& key, std::int64_t version) {
    protozero::pbf_writer compare(writer_, rpc::txn_compare);
    compare.add_enum(rpc::compare_target, rpc::target_version);
    compare.add_bytes(rpc::compare_key, key);
    compare.add_int64(rpc::compare_version, version);
  }

  void require_value(const std::string& key, const std::string& value) {
    protozero::pbf_writer compare(writer_, rpc::txn_compare);
    compare.add_enum(rpc::compare_target, rpc::target_value);
    compare.add_bytes(rpc::compare_key, key);
    compare.add_bytes(rpc::compare_value, value);
  }

  void put(const std::string& key, const std::string& value) {
    protozero::pbf_writer operation(writer_, rpc::txn_success);
    protozero::pbf_writer request(operation, rpc::op_put);
    request.add_bytes(rpc::key, key);
    request.add_bytes(rpc::put_value, value);
  }

  void send(GrpcChannel& channel, std::function<void()> on_success) const {
    channel.call("/etcdserverpb.KV/Txn", bytes_,
                 [done = std::move(on_success)](std::string_view response) -> Result<> {
                   if (!has_field(response, rpc::txn_succeeded)) {
                     return fail(Code::Conflict, "a transaction's condition does not hold");
                   }
                   done();
                   return {};
                 });
  }

 private:
  std::string bytes_;
  protozero::pbf_writer writer_{bytes_};
};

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
      auto channel = GrpcChannel::connect(members_.ports[index]);
      SLUICE_TRY(channel);
      channel_ = *std::move(channel);
      SLUICE_TRY(call("/etcdserverpb.Maintenance/Status", "", [&](std::string_view status) {
        version_ = bytes_field(status, rpc::status_version);
        leads = number_field(status, rpc::status_leader) ==
                number_field(bytes_field(status, rpc::header), rpc::header_member);
      }));
    }
    return start_watch();
  }

  void submit(std::size_t index) override { to_submit_.push_back(index); }

  void finish(std::size_t index) override {
    EtcdTransaction transaction;
    transaction.require_value(state_key(index), "admitted");
    transaction.put(state_key(index), "finished");
    transaction.send(*channel_, [this] { ++replies_->finishes; });
  }

  Result<> exchange(PeerReplies& replies) override {
    replies_ = &replies;
    admit();
    send_submits();
    return channel_->exchange();
  }

  Result<std::size_t> count_finished() override {
    std::string request;
    protozero::pbf_writer range(request);
    add_prefix(range, state_prefix);
    std::size_t finished = 0;
    SLUICE_TRY(call("/etcdserverpb.KV/Range", request, [&](std::string_view response) {
      visit_fields(response, rpc::range_kvs, [&](std::string_view pair) {
        if (bytes_field(pair, rpc::kv_value) == "finished") ++finished;
      });
    }));
    return finished;
  }

  std::string version() const override { return version_; }

 private:
  Result<> call(std::string_view method, std::string_view request,
                const std::function<void(std::string_view)>& read) {
    bool answered = false;
    channel_->call(method, request, [&](std::string_view response) {
      read(response);
      answered = true;
      return Result<>();
    });
    while (!answered) SLUICE_TRY(channel_->exchange());
    return {};
  }

  Result<> start_watch() {
    std::string request;
    {
      protozero::pbf_writer watch(request);
      protozero::pbf_writer create(watch, rpc::watch_create);
      add_prefix(create, "q/");
    }
    const auto on_message = [this](std::string_view response) {
      watching_ = watching_ || has_field(response, rpc::watch_created);
      visit_fields(response, rpc::watch_events, [this](std::string_view event) {
        const std::string_view pair = bytes_field(event, rpc::event_kv);
        follow(bytes_field(pair, rpc::key), bytes_field(pair, rpc::kv_value));
      });
      return Result<>();
    };
    channel_->call("/etcdserverpb.Watch/Watch", request, on_message, GrpcChannel::Shape::Stream);
    while (!watching_) SLUICE_TRY(channel_->exchange());
    return {};
  }

  void send_submits() {
    for (; !to_submit_.empty() && open_submits_ < open_submits_max; to_submit_.pop_front()) {
      const std::size_t index = to_submit_.front();
      const std::string key = fmt::format("{}{}", unit_prefix, index);
      EtcdTransaction transaction;
      transaction.require_version(key, 0);
      transaction.put(key, fmt::format("{} {}", typical_priority(index), unit_body(index)));
      ++open_submits_;
      transaction.send(*channel_, [this] {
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

  // The quota's version keeps a second controller from admitting against the same room.
  void admit() {
    if (admitting_ || pending_.empty() || used_ == quota_) return;
    EtcdTransaction transaction;
    transaction.require_version("quota", quota_version_++);
    for (std::size_t count = 0;
         count < admissions_per_transaction_max && !pending_.empty() && used_ < quota_;
         ++count, ++used_) {
      transaction.put(state_key(pending_.extract(pending_.begin()).value().second), "admitted");
    }
    transaction.put("quota", std::to_string(used_));
    admitting_ = true;
    transaction.send(*channel_, [this] { admitting_ = false; });
  }

  EtcdMembers members_;
  std::unique_ptr<GrpcChannel> channel_;
  std::string version_;
  PeerReplies* replies_ = nullptr;
  bool watching_ = false;
  std::deque<std::size_t> to_submit_;
  std::size_t open_submits_ = 0;

  // The controller's.
  std::set<std::pair<std::int64_t, std::size_t>> pending_;  // By falling priority.
  std::size_t quota_ = 0;
  std::size_t used_ = 0;
  std::int64_t quota_version_ = 0;
  bool admitting_ = false;
};

}  // namespace

Result<std::unique_ptr<Peer>> start_etcd(const PeerSetup& setup) {
  auto etcd = std::make_unique<Etcd>();
  SLUICE_TRY(etcd->start(setup));
  return etcd;
}

}  // namespace sluice::bench
