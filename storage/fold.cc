#include "storage/fold.h"

namespace sluice::storage {

Result<> Fold::add(const JournalEntry& entry) {
  const auto records = EntryRecords::unpack(entry.bytes);
  SLUICE_TRY(records);
  std::string id;
  for (std::size_t index = 0; index < records->size(); ++index) {
    const std::string_view bytes = (*records)[index];
    const auto record = codec::peek_record(bytes);
    SLUICE_TRY(record);
    assign_object_id(id, record->kind, record->ns, record->name, record->created_at);
    Folded& object = objects_[id];
    object.revision = record->revision;
    object.created |= record->type == ChangeType::Created;
    if (record->type == ChangeType::Deleted) {
      std::string().swap(object.whole);
      std::string().swap(object.status);
      if (object.created && short_lived_ == ShortLived::Forget) objects_.erase(id);
    } else if (record->has_definition) {
      object.whole = bytes;
      object.status.clear();
    } else {
      object.status = bytes;
    }
  }
  SLUICE_TRY(unpack_usage(entry.bytes, usage_));
  end_ = entry.header.end;
  return {};
}

Result<> Fold::extend(Journal& journal, Revision revision) {
  while (end_.revision < revision) {
    const auto entry = journal.entry_after(end_);
    SLUICE_TRY(entry);
    SLUICE_TRY(add(*entry));
  }
  return {};
}

}  // namespace sluice::storage
