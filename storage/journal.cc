#include "storage/journal.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/model/limits.h"
#include "storage/db/bytes.h"

namespace sluice::storage {
namespace {

constexpr std::uint64_t unpacked_cache_bytes_max = 32 * limits::mib;

}  // namespace

std::string entry_key(Revision last) {
  std::string key;
  append_big_endian(key, number(last));
  return key;
}

Revision entry_revision(std::string_view key) { return Revision{ByteReader(key).big_endian()}; }

Result<> Journal::seek(Revision revision) {
  if (cursor_.valid() && next(entry_revision(cursor_.key())) == revision) return cursor_.next();
  return cursor_.seek(entry_key(revision));
}

Result<JournalEntry> Journal::entry_here() const {
  const auto header = unpack_header(cursor_.value());
  const Revision last = entry_revision(cursor_.key());
  if (!header || header->end.revision != last) {
    return fail(Code::Damaged,
                fmt::format("the commit that ends at revision {} cannot be read", number(last)));
  }
  return JournalEntry{*header, cursor_.value()};
}

Result<JournalPosition> Journal::end(const JournalPosition& floor) {
  SLUICE_TRY(cursor_.seek_last());
  if (!cursor_.valid() || entry_revision(cursor_.key()) <= floor.revision) return floor;
  const auto last = entry_here();
  SLUICE_TRY(last);
  return last->header.end;
}

Result<Revision> Journal::first_held(Revision revision) {
  SLUICE_TRY(seek(revision));
  if (!cursor_.valid()) return Revision{};
  const auto found = entry_here();
  SLUICE_TRY(found);
  return std::max(found->header.first, revision);
}

Result<JournalEntry> Journal::entry(Revision revision) {
  const auto held = first_held(revision);
  SLUICE_TRY(held);
  if (*held == Revision{}) {
    return fail(Code::Damaged,
                fmt::format("the journal ends before revision {}", number(revision)));
  }
  if (*held != revision) {
    return fail(Code::Damaged, fmt::format("revisions {} to {} are missing from the journal",
                                           number(revision), number(*held) - 1));
  }
  return entry_here();
}

Result<JournalEntry> Journal::entry_after(const JournalPosition& position) {
  auto found = entry(next(position.revision));
  if (found) SLUICE_TRY(found->header.require_after(position));
  return found;
}

Result<JournalPosition> Journal::sum_usage(JournalPosition start, Revision until, UsageRows& sum) {
  while (start.revision < until) {
    const auto found = entry_after(start);
    SLUICE_TRY(found);
    if (found->header.end.revision > until) break;
    SLUICE_TRY(unpack_usage(found->bytes, sum));
    start = found->header.end;
  }
  return start;
}

Result<JournalTransaction> Journal::transaction(Revision revision) {
  auto all = transactions(revision);
  SLUICE_TRY(all);
  return std::move(*std::ranges::lower_bound(*all, revision, {}, &JournalTransaction::last));
}

Result<std::vector<JournalTransaction>> Journal::transactions(Revision revision) {
  const auto found = entry(revision);
  SLUICE_TRY(found);
  return unpack_transactions(found->bytes);
}

Result<std::string_view> Journal::record(Revision revision) {
  const auto cached = unpacked_by_last_.lower_bound(revision);
  if (cached != unpacked_by_last_.end() && cached->second->header().first <= revision) {
    unpacked_.splice(unpacked_.begin(), unpacked_, cached->second);
  } else {
    const auto found = entry(revision);
    SLUICE_TRY(found);
    auto records = EntryRecords::unpack(found->bytes);
    SLUICE_TRY(records);
    while (bytes_cached_ > unpacked_cache_bytes_max) {
      bytes_cached_ -= unpacked_.back().header().record_bytes;
      unpacked_by_last_.erase(unpacked_.back().header().end.revision);
      unpacked_.pop_back();
    }
    unpacked_.push_front(std::move(*records));
    unpacked_by_last_[found->header.end.revision] = unpacked_.begin();
    bytes_cached_ += found->header.record_bytes;
    bytes_unpacked_ += found->header.record_bytes;
  }
  const EntryRecords& records = unpacked_.front();
  return records[number(revision) - number(records.header().first)];
}

}  // namespace sluice::storage
