#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "engine/model/error.h"
#include "engine/model/time.h"

// The messages of etcd's gRPC API that sluice uses. A range is from its first key up to, and
// without, its second; with an empty second, it is the first key alone.
namespace sluice::replication {

// One atomic step.
class Txn {
 public:
  Txn& if_created_at(std::string_view key, std::int64_t revision);  // 0 for a missing key.
  Txn& if_value(std::string_view key, std::string_view value);

  Txn& put(std::string_view key, std::string_view value, std::int64_t lease = 0);
  Txn& remove(std::string_view from, std::string_view to);
  Txn& read(std::string_view from, std::string_view to, std::size_t limit = 0);
  Txn& otherwise_read(std::string_view from, std::string_view to);

  std::string_view bytes() const { return bytes_; }

 private:
  std::string bytes_;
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

struct WatchUpdate {
  bool is_canceled = false;     // As when the token is refused.
  std::vector<KeyValue> pairs;  // As they have become. The first update has none.
};

struct MemberStatus {
  std::string version;
  bool is_leader = false;
};

namespace rpc {

inline constexpr std::string_view txn = "/etcdserverpb.KV/Txn";
inline constexpr std::string_view compact = "/etcdserverpb.KV/Compact";
inline constexpr std::string_view watch = "/etcdserverpb.Watch/Watch";
inline constexpr std::string_view grant = "/etcdserverpb.Lease/LeaseGrant";
inline constexpr std::string_view keep_alive = "/etcdserverpb.Lease/LeaseKeepAlive";
inline constexpr std::string_view revoke = "/etcdserverpb.Lease/LeaseRevoke";
inline constexpr std::string_view authenticate = "/etcdserverpb.Auth/Authenticate";
inline constexpr std::string_view status = "/etcdserverpb.Maintenance/Status";  // No request.

// For compact a revision, for grant the seconds, and for keep_alive and revoke the lease.
std::string number_request(std::int64_t number);
std::string watch_request(std::string_view from, std::string_view to);
std::string authenticate_request(std::string_view user, std::string_view password);

// Errors are Malformed.
Result<TxnResult> read_txn_result(std::string_view message);
Result<Lease> read_lease(std::string_view message);  // Of grant and keep_alive.
Result<WatchUpdate> read_watch_update(std::string_view message);
Result<std::string> read_token(std::string_view message);
Result<MemberStatus> read_status(std::string_view message);

}  // namespace rpc
}  // namespace sluice::replication
