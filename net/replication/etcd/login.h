#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "engine/model/error.h"
#include "net/address/steady_now.h"

namespace sluice::replication {

// The file's one line, without any byte-order mark and the white space around it. No error shows
// any of its text.
Result<std::string> read_password(const std::string& path);

// A user of etcd, and its token. All threads of a node share one, since etcd takes about a tenth of
// a second of CPU to check a password.
class EtcdLogin {
 public:
  // Sends the request to a member. The error is Unauthenticated if that has refused the password.
  using Authenticate = std::function<Result<std::string>(std::string_view request)>;

  EtcdLogin(std::string user, std::string password_file)
      : user_(std::move(user)), password_file_(std::move(password_file)) {}

  // If there is none, it reads the file afresh and authenticates; no other thread waits for that.
  // A password that was refused is not tried again for a second.
  Result<std::string> token(const Authenticate& authenticate);
  void discard(const std::string& token);  // Unless another has replaced it.

 private:
  const std::string user_;
  const std::string password_file_;

  std::mutex mutex_;
  std::optional<Result<std::string>> last_;  // A token, or a refusal.
  Instant last_at_;
};

}  // namespace sluice::replication
