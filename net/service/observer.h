#pragma once

#include <span>
#include <string>

#include "engine/model/transaction.h"
#include "net/protocol/api.h"
#include "net/service/access/identities.h"
#include "storage/commit.h"

namespace sluice::service {

// Hears what an operator may want a record of. It is called on the loop, and must not call the
// service. This one ignores it all.
class Observer {
 public:
  Observer() = default;
  Observer(const Observer&) = delete;
  Observer& operator=(const Observer&) = delete;
  virtual ~Observer() = default;

  // A transaction that this node has decided, and that is not durable yet. One of the engine's own
  // has no principal.
  virtual void on_recorded(const storage::Origin& /*origin*/, std::span<const Change> /*changes*/) {
  }
  virtual void on_durable(Revision /*head*/) {}
  // At the start and after a failure. What had not become durable may or may not be in the store.
  virtual void on_loaded() {}

  // `why` is Unauthenticated or Forbidden. The identity is empty if it is not known.
  virtual void on_refused(const Peer& /*peer*/, const Text& /*identity*/, const Error& /*why*/) {}
  // One that a client has asked for.
  virtual void on_backup(const Text& /*identity*/, const std::string& /*directory*/,
                         const Result<api::BackupReceipt>& /*made*/) {}
};

}  // namespace sluice::service
