#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <variant>
#include <vector>

#include "engine/model/error.h"
#include "engine/model/filter.h"
#include "engine/model/limits.h"
#include "storage/commit.h"

namespace sluice::storage {

class Database;
class Directory;
class Journal;
struct SnapshotTables;

struct StorePositions {
  JournalPosition floor;   // Where the kept journal starts, and the position of `base`.
  JournalPosition folded;  // The position of `current`.
  JournalPosition head;    // Where the journal ends.
};

// Damaged unless the journal can bring a table from that position to the head.
Result<> require_in_journal(const JournalPosition& table, const StorePositions& store);

// In key order. A page may be short, or even empty, and still have a next.
struct ObjectPage {
  std::vector<ObjectPtr> objects;
  std::optional<Key> next;
};

struct PastTransaction {
  Timestamp time;
  Origin origin;
  std::vector<Change> changes;  // With whole objects and their previous versions.
};

struct JournalPage {
  std::vector<PastTransaction> transactions;  // None is empty, though the list may be.
  Revision reached{};                         // Go on after this one.
};

struct PastChange {
  Change change;
  Timestamp time;
  Text principal;  // Empty for a step of the engine's own.
};

// Whom a change of that transaction is credited to.
inline Text principal_of(const Change& change, const Origin& origin) {
  return change.is_follow_up ? Text() : origin.principal;
}

struct DeletionPage {
  std::vector<PastChange> changes;  // Oldest first.
  Revision reached{};               // Go on after this one.
};

// What has become of an object.
struct LastKnown {
  bool exists = false;
  ObjectPtr last_state;  // Whole. Null unless it is deleted, and that change is kept.
  Timestamp deleted_at;
};

struct ObjectHistory {
  std::vector<PastChange> changes;  // Oldest first.
  bool more = false;                // Ask again, before the first one's revision.
};

struct ClientTransaction {
  std::uint64_t sequence = 0;
  Revision revision{};  // Of its last change.
  std::vector<OperationResult> results;
};

// A store at one moment, which later commits and trimming do not disturb. It answers for every
// revision from floor() to head(), and with Expired for any other. One thread at a time; every
// call that returns a Result may block on the disk, and may find it Damaged.
class Snapshot {
 public:
  // Most callers get theirs from Store::snapshot() or open_read_only().
  static Result<Snapshot> open(const Directory& directory, Uid id,
                               std::shared_ptr<Database> database);

  Snapshot(Snapshot&& other) noexcept;
  Snapshot& operator=(Snapshot&& other) noexcept;
  ~Snapshot();

  Revision floor() const;
  Revision head() const;
  Result<> require_kept(Revision revision) const;

  // The end of the last transaction at or before `time`. Expired if that is below the floor.
  Result<Revision> revision_at(Timestamp time);

  // Streams the matching objects as of `at`, in key order, until `visit` fails.
  Result<> scan(const Filter& filter, Revision at, const std::function<Result<>(ObjectPtr)>& visit);

  // The same in pages, from the first key at or after `from`. The work of a call is bounded.
  Result<ObjectPage> page(const Filter& filter, Revision at, const std::optional<Key>& from = {},
                          std::size_t limit = limits::page_objects_max);

  // Null if there was none.
  Result<ObjectPtr> find(const Key& key, Revision at);

  // The changes after `after` and up to `until` whose object or previous version matches. A page
  // ends with a whole transaction, or at `until`. The work of a call is bounded.
  Result<JournalPage> changes(const Filter& filter, Revision after, Revision until);

  // The newest `limit` kept changes of the objects that have had the key, below `before` if given.
  // Its cost follows the changes that it returns.
  Result<ObjectHistory> history(const Key& key, std::optional<Revision> before = {},
                                std::size_t limit = limits::page_objects_max);

  // The changes after `after` that deleted a matching object or first asked for that, of the kinds
  // that can be undeleted. The work of a call is bounded.
  Result<DeletionPage> deletions(const Filter& filter, Revision after, bool with_expired);

  Result<LastKnown> last_known(const Key& key, Uid uid);

  // The client's transactions after that revision whose sequence is that of `from` or more, in
  // order. Those that changed nothing are not in the journal. Expired if one was another
  // principal's: it may neither be shown nor taken as not applied. With `until`, it reads no
  // commit after the one that has that revision.
  Result<std::vector<ClientTransaction>> applied(const Origin& from, Revision after,
                                                 std::optional<Revision> until = {});

  // For the code in storage/ that copies and checks stores.
  Uid store_id() const;
  const StorePositions& positions() const;
  const Directory& directory() const;
  Database& database() const;
  Journal& journal();
  SnapshotTables& tables() { return *tables_; }
  // Hides the later commits. Requires a position from `folded` to the head.
  void end_at(const JournalPosition& position);

 private:
  explicit Snapshot(std::unique_ptr<SnapshotTables> tables);

  std::unique_ptr<SnapshotTables> tables_;
};

// The newest state, the one at a revision, or the one at a time.
using PointInTime = std::variant<std::monostate, Revision, Timestamp>;

// Expired if it is not kept.
Result<Revision> revision_of(Snapshot& snapshot, const PointInTime& point);
// The revision after which the changes from `since` on start; without a point, the floor. Expired
// if that is not kept.
Result<Revision> revision_before(Snapshot& snapshot, const PointInTime& since);

}  // namespace sluice::storage
