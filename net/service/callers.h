#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "net/service/executor.h"
#include "net/service/session.h"

namespace sluice::service {

// A request that waits for units to be read, or for an earlier one that does.
struct PutOff {
  Task then;
  std::size_t bytes = 0;
  std::shared_ptr<void> pin;
  std::optional<Result<>> fetched;
};

// The part of a session that its unanswered requests keep alive.
struct Caller {
  SessionOptions options;
  Result<Permissions> permissions;
  std::uint64_t id = 0;
  bool open = true;
  bool superseded = false;
  std::uint64_t tickets = 0;
  std::deque<std::shared_ptr<PutOff>> put_off;
  std::size_t put_off_bytes = 0;
  std::shared_ptr<PutOff> resumed;  // While its task runs.

  storage::Origin origin(std::uint64_t sequence) const {
    return {permissions->name, options.client, sequence};
  }
  void resume_put_off();  // Those whose turn it is.
};

// Where an answer goes, unless the session has ended by then.
template <class T>
struct Return {
  std::shared_ptr<Caller> caller;
  Reply<T> reply;

  void operator()(Result<T> result) const {
    if (caller->open) reply(std::move(result));
  }
};

// The open sessions.
class Callers {
 public:
  // Gives it its permissions. Returns the older session of the same client and identity, now marked
  // as superseded, or null.
  std::shared_ptr<Caller> add(const std::shared_ptr<Caller>& caller);
  void remove(Caller& caller);
  void announce_relief() const;
  // Without waiting for their reads.
  void refuse_put_off(const Error& why) const;
  // Whether its client has a session under another identity.
  bool has_double(const Caller& caller) const;

  // Returns the sessions that have lost their permissions by it.
  std::vector<std::shared_ptr<Caller>> set_identities(Identities identities);

 private:
  // A copy, since a server may open or close sessions when it is called back.
  std::vector<std::shared_ptr<Caller>> all() const;
  void forget_client(const Caller& caller);

  Identities identities_;
  std::uint64_t last_id_ = 0;
  std::map<std::uint64_t, std::shared_ptr<Caller>> by_id_;
  std::map<std::pair<Uid, Text>, std::shared_ptr<Caller>> by_client_;
};

}  // namespace sluice::service
