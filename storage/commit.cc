#include "storage/commit.h"

#include "engine/model/check.h"
#include "engine/model/large_fields.h"
#include "storage/codec/record.h"
#include "storage/journal_entry.h"
#include "storage/usage/accounting.h"

namespace sluice::storage {

Result<Commit> Commit::of_entry(std::string_view entry) {
  const Result<EntryRecords> records = EntryRecords::unpack(entry);
  SLUICE_TRY(records);
  Commit commit;
  commit.first_ = records->header().first;
  commit.records_.reserve(records->header().record_bytes);
  for (std::size_t index = 0; index < records->size(); ++index) {
    commit.records_ += (*records)[index];
    commit.record_ends_.push_back(commit.records_.size());
  }
  return commit;
}

void Commit::add(std::span<const Change> changes, Timestamp time, const Origin& origin,
                 std::span<const OperationResult> results) {
  SLUICE_CHECK(!changes.empty());
  if (empty()) first_ = changes.front().revision();
  time_ = time;
  if (origin.client == Uid{}) results = {};
  append_transaction(transactions_, changes.size(), time, origin, results);
  for (const Change& change : changes) {
    if (needs_large_fields(change)) {
      missing_bytes_ += large_bytes_on_disk(*change.object);
    } else {
      codec::append_record(records_, change);
    }
    record_ends_.push_back(records_.size());
    SLUICE_CHECK(change.revision() == last());
    account_change(usage_, change, time);
    if (change.previous) digest_change_ -= digest_of(change.previous->revision);
    if (change.type != ChangeType::Deleted) digest_change_ += digest_of(change.revision());
  }
}

bool Commit::needs_large_fields(const Change& change) {
  return change.redefines() ? is_light(*change.object) : has_result_on_disk(*change.object);
}

void Commit::complete(std::span<const Change> changes) {
  if (std::exchange(missing_bytes_, 0) == 0) return;
  std::string all;
  std::vector<std::size_t> ends;
  for (const Change& change : changes) {
    const std::string_view record = records(ends.size());
    all += record;
    if (record.empty()) codec::append_record(all, change);
    ends.push_back(all.size());
  }
  records_ = std::move(all);
  record_ends_ = std::move(ends);
}

void Commit::clear() {
  missing_bytes_ = 0;
  digest_change_ = 0;
  transactions_.clear();
  records_.clear();
  record_ends_.clear();
  usage_.clear();
}

std::string_view Commit::records(std::size_t index, std::size_t count) const {
  SLUICE_CHECK(index + count <= change_count());
  const auto start_of = [&](std::size_t at) { return at == 0 ? 0 : record_ends_[at - 1]; };
  return {records_.data() + start_of(index), start_of(index + count) - start_of(index)};
}

std::string Commit::encode(const JournalPosition& head) const {
  SLUICE_CHECK(!empty() && missing_bytes_ == 0 && first_ == next(head.revision));
  EntryHeader header{.first = first_, .end = head};
  header.end.revision = last();
  header.end.commits += 1;
  header.end.digest += digest_change_;
  header.end.time = time_;
  header.end.usage_digest += digest_of(usage_);
  return pack_entry(header, transactions_, records_, usage_);
}

}  // namespace sluice::storage
