#pragma once

#include <deque>
#include <map>
#include <string>
#include <variant>

#include "net/service/observer.h"
#include "tools/serve/log/log.h"
#include "tools/serve/log/mass_deletions.h"
#include "tools/serve/log/rate_limit.h"

namespace sluice {

// Logs who did what, as docs/server.md lists it. A change is logged once it is durable, by the node
// that decided it. Of a unit it shows no more than its name and its holder's.
class Audit final : public service::Observer {
 public:
  explicit Audit(Loop& loop) : rate_(loop), mass_deletions_(loop, rate_) {}

  void on_recorded(const storage::Origin& origin, std::span<const Change> changes) override;
  void on_durable(Revision head) override;
  void on_loaded() override {
    log_in_doubt();
    going_namespaces_.clear();
  }
  void on_refused(const Peer& peer, const Text& identity, const Error& why) override;
  void on_backup(const Text& identity, const std::string& directory,
                 const Result<api::BackupReceipt>& made) override;

  void flush();  // All that it holds back, once the service has stopped.

 private:
  struct Recorded {
    Revision revision{};
    Text identity;  // Empty for a step of the engine's own.
    // The change of a unit is the expiry of its lease.
    std::variant<Change, Deletions> what;
  };

  struct Deleter {
    Text identity;
    Revision since{};
  };

  void follow_namespace(const Change& change, const Text& identity);
  void log_in_doubt();
  void log(const Recorded& recorded, bool in_doubt);
  void log_definition(const Change& change, const LogFields& circumstances);
  void log_expiry(const Change& change, const LogFields& circumstances);

  LogRateLimit rate_;
  MassDeletions mass_deletions_;
  std::deque<Recorded> not_durable_;
  std::map<Text, Deleter> going_namespaces_;  // Their units count as deleted by whoever asked.
};

}  // namespace sluice
