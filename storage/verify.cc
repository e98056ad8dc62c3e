#include "storage/verify.h"

#include "engine/engine.h"
#include "storage/object_check.h"
#include "storage/snapshot_parts.h"
#include "storage/table_check.h"

namespace sluice::storage {

Result<Verdict> verify(Snapshot& snapshot, const Progress& progress) {
  Snapshot::Parts& parts = snapshot.parts();
  Findings findings;
  SLUICE_TRY(check_tables(snapshot, findings, progress));

  Engine engine({.store_id = parts.id});
  Tally tally(progress, "objects validated");
  const auto check = [&](const ObjectCursor& cursor) -> Result<> {
    const auto object = parts.object_at(cursor, snapshot.head());
    if (!object) {
      findings.add(to_string(key_of_id(cursor.id())) + ": " + object.error().message);
      return {};
    }
    if (!*object) return {};
    if (const Result<> entered = check_and_enter(engine, *object); !entered) {
      findings.add(to_string(entered.error()));
    }
    return tally.add();
  };
  SLUICE_TRY(findings.note(parts.objects(snapshot.head()).and_then([&](ObjectCursor cursor) {
    return cursor.for_each(check);
  })));
  for (std::string& disagreement : engine.audit()) findings.add(std::move(disagreement));
  return Verdict{findings.lines(), tally.count()};
}

}  // namespace sluice::storage
