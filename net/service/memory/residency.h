#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "net/service/memory/retention_clock.h"
#include "net/service/memory/wanted.h"
#include "net/service/pipeline.h"
#include "storage/unloaded.h"

namespace sluice::service {

// Decides what the engine holds of the units. A finished one is unloaded, and the large fields of
// others are kept for as long as they are among the newest. Both come back for a request that wants
// them.
//
// Nothing leaves memory before the store has folded it, and a deletion is remembered until then. So
// the store's tables are right about any unit that is not known here, with no look at the journal.
class Residency {
 public:
  struct Hooks {
    std::function<void(const storage::FinishPlace&)> on_unloaded;  // Of one that has yet to expire.
    std::function<void(const Error&)> on_failure;
  };
  Residency(Executor& executor, Workers& workers, Pipeline& pipeline, std::size_t cache_bytes_max,
            Hooks hooks);

  void start();  // The pipeline has a new engine.
  void observe(std::span<const Change> changes);
  void note_fold();

  // Whether the engine can answer for it: it has the object, or there is none.
  bool has(const Wanted& wanted) const;

  // What the engine has of them stays there for as long as the pin lives.
  using Pin = std::shared_ptr<void>;
  Pin pin(std::vector<Wanted> wanted);
  // Pins them, brings them into the engine, and calls `done`; never within the call. TooLarge if
  // too much is wanted whole. Requires an engine if any is wanted, but that may be gone by then.
  Pin fetch(std::vector<Wanted> wanted, Reply<> done);

  // Loads the units of a page, and passes on its `next`. One at a time.
  void load_page(std::function<Result<storage::FinishedPage>(const storage::Store&)> read,
                 Reply<std::optional<storage::FinishPlace>> done);

  RetentionClock& clock() { return clock_; }
  std::size_t cached_bytes() const { return cached_bytes_; }
  std::uint64_t reads() const { return reads_; }

 private:
  struct Entry {
    Key key;
    Revision revision{};  // It may leave memory when the store has folded this.
    std::size_t bytes = 0;
  };
  struct Pinned {
    std::size_t pins = 0;
    bool is_known = false;  // If the engine lacks it, there is none.
    bool is_tracked = true;
  };

  Now retention_now();
  void take(const ObjectPtr& found);
  void track(const Object& unit);
  void unpin(const std::vector<Wanted>& wanted);
  bool is_kept_by_pin(const Key& key);
  void release_soon();
  void release();
  void unload(Entry entry, Now now);
  void lighten(const Entry& entry, Revision folded);

  Executor& executor_;
  Workers& workers_;
  Pipeline& pipeline_;
  std::size_t cache_bytes_max_;
  Hooks hooks_;
  RetentionClock clock_;
  std::shared_ptr<Residency*> self_ = std::make_shared<Residency*>(this);  // Pins may outlive it.

  std::deque<Entry> finished_;  // These three are oldest first.
  std::deque<Entry> cached_;
  std::deque<Entry> deletions_;
  std::vector<Entry> in_use_;  // Finished units that the engine would not give up.
  std::size_t cached_bytes_ = 0;
  std::map<Key, Revision> deleted_;
  std::map<Key, Pinned> pinned_;
  // How far the store was when the page's read was asked for.
  std::optional<Revision> page_folded_;
  bool release_deferred_ = false;
  std::uint64_t reads_ = 0;
};

}  // namespace sluice::service
