#include "storage/verify.h"

#include "engine/engine.h"
#include "storage/codec/json/template_check.h"
#include "storage/ledger_table.h"
#include "storage/object_check.h"
#include "storage/snapshot_parts.h"
#include "storage/table_check.h"

namespace sluice::storage {
namespace {

Result<> check_running(Snapshot& snapshot, const Ledger& charged, Findings& findings) {
  Ledger counted;
  SLUICE_TRY(scan_ledger(snapshot, snapshot.head(), LedgerKey::running,
                         [&](const LedgerKey& key, const LedgerRow& row) {
                           counted[key] = row;
                           return Result<>();
                         }));
  for (const auto& [key, row] : running_difference(counted, charged)) {
    findings.add("the usage totals of " + to_string(Key{Kind::LocalQueue, key.ns, key.queue}) +
                 " do not count the " + row.resources.front().name.str() + " that it is charged");
  }
  return {};
}

std::optional<std::string> template_fault(const Object& object) {
  Definition as_new = *object.definition;
  Result<> checked = codec::check_templates(as_new, {});
  if (checked) return std::nullopt;
  checked.error().subject = object.key();
  return to_string(checked.error());
}

}  // namespace

Result<Verdict> verify(Snapshot& snapshot, const Progress& progress) {
  Snapshot::Parts& parts = snapshot.parts();
  Findings findings;
  SLUICE_TRY(check_tables(snapshot, findings, progress));

  Engine engine({.store_id = parts.id});
  Ledger charged;
  std::vector<std::string> warnings;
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
    } else {
      add_running(charged, **object);
      if (auto fault = template_fault(**object)) warnings.push_back(std::move(*fault));
    }
    return tally.add();
  };
  SLUICE_TRY(findings.note(parts.objects(snapshot.head()).and_then([&](ObjectCursor cursor) {
    return cursor.for_each(check);
  })));
  for (std::string& disagreement : engine.audit()) findings.add(std::move(disagreement));
  // With an object missing, this would only repeat the finding.
  if (findings.empty()) SLUICE_TRY(findings.note(check_running(snapshot, charged, findings)));
  return Verdict{findings.lines(), tally.count(), std::move(warnings)};
}

}  // namespace sluice::storage
