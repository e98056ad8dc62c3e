#include "storage/journal_entry.h"

#include <fmt/core.h>
#include <lz4.h>

#include "engine/model/check.h"
#include "storage/codec/record.h"
#include "storage/db/bytes.h"

namespace sluice::storage {
namespace {

constexpr std::size_t lz4_ratio_max = 255;

// Returns the packed size.
std::uint32_t append_packed(std::string& out, std::string_view plain) {
  SLUICE_CHECK(plain.size() <= LZ4_MAX_INPUT_SIZE);
  const int plain_size = static_cast<int>(plain.size());
  const int bound = LZ4_compressBound(plain_size);
  // Not out.resize(), which would clear several times the bytes that are written.
  const auto buffer = std::make_unique_for_overwrite<char[]>(bound);
  const int size = LZ4_compress_default(plain.data(), buffer.get(), plain_size, bound);
  SLUICE_CHECK(size > 0);
  out.append(buffer.get(), size);
  return size;
}

tl::unexpected<Error> unreadable_commit(const EntryHeader& header) {
  return fail(Code::Damaged, fmt::format("the commit of revisions {} to {} cannot be read",
                                         number(header.first), number(header.end.revision)));
}

Result<std::string> unpack_section(const EntryHeader& header, std::string_view packed,
                                   std::size_t size) {
  if (size > packed.size() * lz4_ratio_max) return unreadable_commit(header);
  std::string plain(size, '\0');
  const int unpacked = LZ4_decompress_safe(packed.data(), plain.data(),
                                           static_cast<int>(packed.size()), static_cast<int>(size));
  if (unpacked < 0 || static_cast<std::size_t>(unpacked) != size) return unreadable_commit(header);
  return plain;
}

JournalResult read_journal_result(ByteReader& reader) {
  JournalResult note{reader.value<Effect>(), reader.value<Revision>()};
  if (note.effect == Effect::Unchanged) {
    note.key = {reader.value<Kind>(), reader.text(), reader.text()};
  }
  return note;
}

std::string usage_section(const UsageRows& usage) {
  std::string rows;
  for (const auto& [key, row] : usage) {
    if (row.empty()) continue;
    append_usage_key(rows, key);
    append_usage_row(rows, row);
  }
  return rows;
}

}  // namespace

Result<> EntryHeader::require_after(const JournalPosition& position) const {
  if (first == next(position.revision) && end.commits == position.commits + 1) return {};
  return fail(Code::Damaged,
              fmt::format("commit {} from revision {} comes after commit {} up to revision {}",
                          end.commits, number(first), position.commits, number(position.revision)));
}

void append_transaction(std::string& out, std::size_t change_count, Timestamp time,
                        const Origin& origin, std::span<const OperationResult> results) {
  append_value(out, time);
  append_text(out, origin.principal);
  append_value(out, origin.client);
  append_value(out, origin.sequence);
  append_value(out, static_cast<std::uint32_t>(change_count));
  append_value(out, static_cast<std::uint32_t>(results.size()));
  for (const OperationResult& result : results) {
    append_value(out, result.effect);
    append_value(out, result.object->revision);
    if (result.effect != Effect::Unchanged) continue;
    const Key& key = result.object->key();
    append_value(out, key.kind);
    append_text(out, key.ns);
    append_text(out, key.name);
  }
}

std::string pack_entry(EntryHeader header, std::string_view transactions, std::string_view records,
                       const UsageRows& usage) {
  std::string entry(sizeof header, '\0');
  header.packed_transaction_bytes = append_packed(entry, transactions);
  header.packed_record_bytes = append_packed(entry, records);
  if (const std::string rows = usage_section(usage); !rows.empty()) {
    header.packed_usage_bytes = append_packed(entry, rows);
    header.usage_bytes = static_cast<std::uint32_t>(rows.size());
  }
  header.transaction_bytes = static_cast<std::uint32_t>(transactions.size());
  header.record_bytes = static_cast<std::uint32_t>(records.size());
  header.end.bytes += entry.size();
  header.end.record_bytes += records.size();
  std::memcpy(entry.data(), &header, sizeof header);
  return entry;
}

Result<EntryHeader> unpack_header(std::string_view entry) {
  ByteReader reader(entry);
  const auto header = reader.value<EntryHeader>();
  reader.bytes(header.packed_transaction_bytes);
  reader.bytes(header.packed_record_bytes);
  reader.bytes(header.packed_usage_bytes);
  if (!reader.ok() || header.end.revision < header.first) {
    return fail(Code::Damaged, "a commit's header cannot be read");
  }
  return header;
}

Result<std::vector<JournalTransaction>> unpack_transactions(std::string_view entry) {
  const auto header = unpack_header(entry);
  SLUICE_TRY(header);
  const auto plain =
      unpack_section(*header, entry.substr(sizeof *header, header->packed_transaction_bytes),
                     header->transaction_bytes);
  SLUICE_TRY(plain);

  std::vector<JournalTransaction> notes;
  Revision first = header->first;
  ByteReader reader(*plain);
  while (reader.ok() && !reader.rest().empty()) {
    JournalTransaction& note = notes.emplace_back();
    note.time = reader.value<Timestamp>();
    note.origin = {reader.text(), reader.value<Uid>(), reader.value<std::uint64_t>()};
    note.first = first;
    note.last = Revision{number(first) + reader.value<std::uint32_t>() - 1};
    for (auto left = reader.value<std::uint32_t>(); left > 0 && reader.ok(); --left) {
      const JournalResult& result = note.results.emplace_back(read_journal_result(reader));
      if (result.effect > Effect::Deleted ||
          static_cast<std::size_t>(result.key.kind) >= kind_count) {
        return unreadable_commit(*header);
      }
    }
    first = next(note.last);
  }
  if (!reader.ok() || first != next(header->end.revision)) return unreadable_commit(*header);
  return notes;
}

Result<> unpack_usage(std::string_view entry, UsageRows& sum) {
  const auto header = unpack_header(entry);
  SLUICE_TRY(header);
  if (header->usage_bytes == 0) return {};
  const std::size_t start =
      sizeof *header + header->packed_transaction_bytes + header->packed_record_bytes;
  const auto plain =
      unpack_section(*header, entry.substr(start, header->packed_usage_bytes), header->usage_bytes);
  SLUICE_TRY(plain);
  for (ByteReader reader(*plain); !reader.rest().empty();) {
    const UsageKey key = read_usage_key(reader);
    const UsageRow row = read_usage_row(reader);
    if (!reader.ok()) return unreadable_commit(*header);
    sum[key].add(row);
  }
  return {};
}

Result<EntryRecords> EntryRecords::unpack(std::string_view entry) {
  const auto header = unpack_header(entry);
  SLUICE_TRY(header);
  auto plain = unpack_section(
      *header,
      entry.substr(sizeof *header + header->packed_transaction_bytes, header->packed_record_bytes),
      header->record_bytes);
  SLUICE_TRY(plain);

  EntryRecords records;
  records.header_ = *header;
  records.bytes_ = std::move(*plain);
  for (std::size_t offset = 0; offset < records.bytes_.size();) {
    const auto size = codec::record_size(std::string_view(records.bytes_).substr(offset));
    if (!size) return unreadable_commit(*header);
    offset += *size;
    records.offsets_.push_back(static_cast<std::uint32_t>(offset));
  }
  if (records.size() != number(header->end.revision) - number(header->first) + 1) {
    return unreadable_commit(*header);
  }
  return records;
}

}  // namespace sluice::storage
