#include "net/service/attachments.h"

#include <tuple>

#include "engine/model/syntax.h"

namespace sluice::service {

Result<ObjectPtr> Attachments::renew(const Key& unit, Revision epoch) {
  Now start = alarms_.now();
  if (by_unit_.contains(unit)) start.steady += duration_max;
  return pipeline_.engine().renew(unit, epoch, start);
}

Result<ObjectPtr> Attachments::attach(const Key& unit, Revision epoch, const Caller& caller) {
  SLUICE_TRY(renew(unit, epoch));
  forget(unit);
  by_unit_.emplace(unit, Attachment{caller.id, epoch});
  by_caller_.emplace(caller.id, unit);
  return renew(unit, epoch);
}

void Attachments::detach(const Caller& caller) {
  for (auto entry = by_caller_.lower_bound({caller.id, Key{Kind::Unit}});
       entry != by_caller_.end() && entry->first == caller.id;) {
    const Key unit = (entry++)->second;
    const Revision epoch = by_unit_.at(unit).epoch;
    forget(unit);
    // An engine that is loaded later gives every claim an ordinary lease.
    if (!pipeline_.has_engine()) continue;
    std::ignore = renew(unit, epoch);
    pipeline_.schedule_turn();
  }
}

void Attachments::observe(std::span<const Change> changes) {
  if (by_unit_.empty()) return;
  for (const Change& change : changes) {
    if (change.key().kind != Kind::Unit) continue;
    if (change.type == ChangeType::Deleted || !change.object->status_as<UnitStatus>().claim) {
      forget(change.key());
    }
  }
}

void Attachments::forget(const Key& unit) {
  const auto found = by_unit_.find(unit);
  if (found == by_unit_.end()) return;
  by_caller_.erase({found->second.caller, unit});
  by_unit_.erase(found);
}

}  // namespace sluice::service
