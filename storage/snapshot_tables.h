#pragma once

#include <memory>

#include "storage/object_table.h"
#include "storage/snapshot.h"

namespace sluice::storage {

// The cursors behind a Snapshot, and the way from their rows to any kept version of an object. Only
// code that reads rows needs this.
struct SnapshotTables : StorePositions {
  Directory directory;
  Uid id;
  std::shared_ptr<Database> database;  // Before the cursors, which it must outlive.
  Journal journal;
  Cursor current;
  Cursor base;
  Cursor base_lookup;
  Fold tail;  // The commits after `folded`, as far as a read has needed them.
  codec::RecordDecoder decoder;

  Result<> require_kept(Revision revision) const;

  // A cursor over every object that existed at `at`, and perhaps others, each as of `at` or later.
  // Only one such cursor may be in use at a time.
  Result<ObjectCursor> objects(Revision at);
  // The cursor's object as of `at`; null if it did not exist then.
  Result<ObjectPtr> object_at(const ObjectCursor& cursor, Revision at);

  // A version that is in the journal or is the object's last at the floor.
  Result<ObjectPtr> version(const Key& key, Revision created_at, Revision revision);
  // Requires a revision above the floor.
  Result<Change> change(Revision revision);
};

}  // namespace sluice::storage
