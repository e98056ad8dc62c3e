#include "storage/offline/verify.h"

#include "engine/engine.h"
#include "storage/codec/json/template_check.h"
#include "storage/offline/object_check.h"
#include "storage/offline/table_check.h"
#include "storage/snapshot_usage.h"
#include "storage/usage/accounting.h"

namespace sluice::storage {
namespace {

Result<> check_running(Snapshot& snapshot, const UsageRows& charged, Findings& findings) {
  const Result<UsageRows> counted = running_usage(snapshot);
  SLUICE_TRY(counted);
  for (const auto& [key, row] : running_difference(*counted, charged)) {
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

Result<VerifyReport> verify(Snapshot& snapshot, const Progress& progress) {
  Findings findings;
  SLUICE_TRY(check_tables(snapshot, findings, progress));

  Engine engine({.store_id = snapshot.store_id()});
  UsageRows charged;
  std::vector<std::string> warnings;
  std::optional<Key> last_key;
  ProgressCounter counter(progress, "objects validated");
  SLUICE_TRY(scan_decodable_objects(snapshot, findings, [&](const ObjectPtr& object) {
    if (std::exchange(last_key, object->key()) == object->key()) {
      findings.add(to_string(is_there_twice(object->key())));
    } else if (const Result<> valid = check_object(*object); !valid) {
      findings.add(to_string(valid.error()));
    } else {
      enter_as_a_server_would(engine, object);
      add_running(charged, *object);
      if (auto fault = template_fault(*object)) warnings.push_back(std::move(*fault));
    }
    return counter.add();
  }));
  for (std::string& disagreement : engine.audit()) findings.add(std::move(disagreement));
  // With an object missing, this would only repeat the finding.
  if (findings.empty()) SLUICE_TRY(findings.note(check_running(snapshot, charged, findings)));
  return VerifyReport{findings.lines(), counter.count(), std::move(warnings)};
}

}  // namespace sluice::storage
