#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "engine/model/limits.h"
#include "net/address/address.h"
#include "net/client/credentials.h"
#include "net/service/service.h"

namespace sluice::replication {

class EtcdLogin;

struct EtcdMember {
  Address address;
  bool tls = false;
};

struct Options {
  std::vector<EtcdMember> etcd;
  std::string prefix = "/sluice/";  // Ends in a slash.
  client::Credentials etcd_tls;
  std::shared_ptr<EtcdLogin> etcd_login;        // Set if the node has a password.
  std::optional<client::Credentials> node_tls;  // Set if the nodes serve TLS.
  std::size_t log_bytes_max = 512 * limits::mib;
  bool accept_one_copy = false;
  std::function<void(service::Severity, std::string_view)> log;  // From any thread.
};

// "http://HOST:PORT" or "https://HOST:PORT", with commas between them. Errors are Invalid.
Result<std::vector<EtcdMember>> parse_members(std::string_view urls);
std::string to_string(const EtcdMember& member);

}  // namespace sluice::replication
