#pragma once

#include <absl/container/btree_map.h>

#include <deque>
#include <optional>
#include <utility>
#include <vector>

#include "net/service/callers.h"
#include "net/service/node/supervisor.h"
#include "net/service/pipeline.h"
#include "net/service/workers.h"

namespace sluice::limits {

// A key is remembered for at least this many further transactions.
inline constexpr std::size_t remembered_transactions = 100'000;

}  // namespace sluice::limits

namespace sluice::service {

// Where in the journal the newest writes with an idempotency key are. Such a key is recorded as a
// client that makes one transaction, so nothing else is stored for it. The index is read from the
// journal when the first key arrives after a start, a recovery or an election.
class KeyedWrites {
 public:
  using Found = std::optional<storage::ClientTransaction>;

  KeyedWrites(Pipeline& pipeline, Workers& workers, const Supervisor& supervisor)
      : pipeline_(pipeline), workers_(workers), supervisor_(supervisor) {}

  // As Session::find_keyed_write.
  void find(std::optional<Revision> since, Return<Found> to);

  void note(const storage::Origin& origin, Revision last);  // Of each transaction that is applied.
  void forget();                                            // The engine has been loaded anew.

 private:
  struct Recent {
    std::deque<std::pair<Uid, Revision>> writes;  // Oldest first, each with its last revision.
    Revision after{};                             // None after this is missing.
  };

  static Result<Recent> read_recent(storage::Snapshot& snapshot);
  void load();
  void read_write(Revision after, std::optional<Revision> until, const Return<Found>& to);

  Pipeline& pipeline_;
  Workers& workers_;
  const Supervisor& supervisor_;

  std::optional<Recent> recent_;
  absl::btree_map<Uid, Revision> by_key_;
  std::uint64_t lead_ = 0;     // Which of this node's leads they are of.
  std::uint64_t version_ = 0;  // Tells a load that has been overtaken.
  std::vector<std::pair<std::optional<Revision>, Return<Found>>> awaiting_load_;
};

}  // namespace sluice::service
