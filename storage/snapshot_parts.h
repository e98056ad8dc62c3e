#pragma once

#include <memory>
#include <optional>

#include "storage/rows.h"
#include "storage/snapshot.h"

namespace sluice::storage {

struct Snapshot::Parts {
  // The head is the journal's end.
  static Result<Snapshot> open(const Directory& directory, Uid id,
                               std::shared_ptr<Database> database);

  Directory directory;
  Uid id;
  std::shared_ptr<Database> database;  // Before the cursors, which it must outlive.
  Journal journal;
  Cursor current;
  Cursor base;
  Cursor base_lookup;

  JournalPosition floor;
  JournalPosition folded;  // The position of `current`.
  JournalPosition head;
  Fold tail;  // From `folded` on, as far as a read has needed it.
  codec::RecordDecoder decoder;

  Result<> require_kept(Revision revision) const;

  // Every object that existed at `at`, and others, each as of `at` or later. One at a time.
  Result<ObjectCursor> objects(Revision at);
  // The cursor's object as of `at`; null if it did not exist then.
  Result<ObjectPtr> object_at(const ObjectCursor& cursor, Revision at);

  // A version that is in the journal or is the object's last at the floor.
  Result<ObjectPtr> version(const Key& key, Revision created_at, Revision revision);
  // Requires a revision above the floor.
  Result<Change> change(Revision revision);
};

}  // namespace sluice::storage
