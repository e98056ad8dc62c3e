#pragma once

#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "net/replication/options.h"
#include "net/replication/upstream.h"
#include "net/service/group.h"
#include "storage/store.h"

namespace sluice::replication {

class EtcdCheck;
class LogTrimmer;
class ProgressReporter;

// This process as one node of a group; docs/replication.md tells how that works. It lives on the
// loop, and talks to etcd from threads of its own. It must be destroyed after the last work of the
// service's lanes, and before the loop.
class Node final : public service::Group {
 public:
  Node(Loop& loop, Options options);
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  ~Node();  // A leader that has been stopped hands over here.

  // Call it first, with where the other nodes reach this one. Returns the secret that they must
  // show.
  std::string advertise(std::string address);

  // For ServiceOptions::open_store.
  Result<std::unique_ptr<storage::Store>> open_store(const storage::StoreOptions& options);
  void stop_opening() { opening_.request_stop(); }

  Upstream& upstream() { return upstream_; }

  void start(service::Replica& replica) override;
  void stop() override;
  service::AppendResult append(const storage::JournalPosition& head,
                               std::string_view entry) override;
  Result<> check_room(const storage::JournalPosition& head) const override;
  void ask_for_head(std::uint64_t question) override;

 private:
  class Participation;

  void report_readiness();

  Loop& loop_;
  const Options options_;
  std::stop_source opening_;
  std::unique_ptr<EtcdCheck> etcd_check_;
  std::unique_ptr<LogTrimmer> trimmer_;
  std::unique_ptr<ProgressReporter> reporter_;  // Its thread uses the trimmer.
  Upstream upstream_;
  Uid store_id_;  // These two are of the store that was last opened.
  Uid node_id_;
  std::unique_ptr<Participation> participation_;
};

}  // namespace sluice::replication
