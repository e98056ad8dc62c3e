#include "storage/codec/record.h"

#include <capnp/serialize.h>
#include <fmt/core.h>

#include <cstring>
#include <vector>

#include "engine/model/large_fields.h"
#include "engine/model/sharing.h"
#include "storage/codec/forms.h"
#include "storage/codec/object_layout.h"
#include "storage/codec/writer.h"

namespace sluice::codec {
namespace {

// Subscribers get the journal's own bytes, so an older one must take a later release's causes.
Cause cause_in(schema::Record::Reader record) {
  const auto cause = static_cast<unsigned>(record.getCause());
  return cause > static_cast<unsigned>(last_cause) ? Cause::Bookkeeping : static_cast<Cause>(cause);
}

constexpr std::size_t word_bytes = sizeof(capnp::word);
// The records that we write have one.
constexpr std::uint32_t segments_max = 64;

std::uint32_t table_entry(std::string_view bytes, std::size_t index) {
  std::uint32_t entry = 0;
  std::memcpy(&entry, bytes.data() + index * sizeof entry, sizeof entry);
  return entry;
}

template <class Enum, class SchemaEnum>
Enum known_enumerant(SchemaEnum value, std::string_view name) {
  static const auto count = capnp::Schema::from<SchemaEnum>().getEnumerants().size();
  if (static_cast<unsigned>(value) >= count) {
    Decoding::refuse(fmt::format("has the unknown {} {}", name, static_cast<unsigned>(value)));
  }
  return static_cast<Enum>(value);
}

// A record that has been opened.
struct OpenRecord {
  RecordPeek header;
  schema::Object::Reader object;
};

// Calls `read(OpenRecord&)` and turns what it throws into an error.
template <class Read>
Result<> open_record(std::string_view bytes, Decoding& decoding, Read read) {
  const Result<std::size_t> size = record_size(bytes);
  SLUICE_TRY(size);
  std::vector<std::uint64_t> copy;
  const char* start = bytes.data();
  if (reinterpret_cast<std::uintptr_t>(start) % word_bytes != 0) {
    copy.resize(*size / word_bytes);
    start = static_cast<const char*>(std::memcpy(copy.data(), start, *size));
  }
  const auto in_bytes = [&](capnp::Text::Reader text) {
    return text.size() == 0 ? std::string_view() : bytes.substr(text.begin() - start, text.size());
  };
  return decoding.guard(Code::Damaged, [&] {
    const std::size_t words = *size / word_bytes;
    capnp::FlatArrayMessageReader message({reinterpret_cast<const capnp::word*>(start), words},
                                          {.traversalLimitInWords = 2 * words});
    const auto in = message.getRoot<schema::Record>();
    if (!in.hasKey() || !in.hasObject()) Decoding::refuse("is not a record");
    const auto key = in.getKey();
    const auto uid = in.getUid();
    const auto object = in.getObject();
    const RecordHeader header{.type = known_enumerant<ChangeType>(in.getType(), "type"),
                              .cause = cause_in(in),
                              .uid = {uid.getHigh(), uid.getLow()},
                              .created_at = Revision{in.getCreatedAt()},
                              .revision = Revision{object.getRevision()},
                              .defined_at = Revision{object.getDefinedAt()},
                              .edited_at = Revision{object.getEditedAt()},
                              .previous = Revision{in.getPrevious()},
                              .has_definition = object.hasDefinition(),
                              .is_follow_up = in.getIsFollowUp()};
    read(OpenRecord{{header, *size, known_enumerant<Kind>(key.getKind(), "kind"),
                     in_bytes(key.getNamespace()), in_bytes(key.getName())},
                    object});
  });
}

Result<Record> decode_sharing(std::string_view bytes, TextCache* texts) {
  Result<Record> record;
  Decoding decoding(Decoding::Source::Server, texts);
  SLUICE_TRY(open_record(bytes, decoding, [&](const OpenRecord& in) {
    static_cast<RecordHeader&>(*record) = in.header;
    read_object(decoding, in.object, in.header.kind, record->object);
    if (!record->object.definition) {
      record->key = in.header.key();
      return;
    }
    const Key& key = record->key = record->object.key();
    if (key.kind != in.header.kind || key.ns != in.header.ns || key.name != in.header.name) {
      Decoding::refuse("has the definition of another object");
    }
  }));
  return record;
}

}  // namespace

void append_record(std::string& out, const Change& change, Extent extent) {
  append_record(out, change.type, change.cause,
                change.previous ? change.previous->revision : Revision{}, *change.object, extent,
                change.is_follow_up);
}

void append_record(std::string& out, ChangeType type, Cause cause, Revision previous,
                   const Object& object, Extent extent, bool is_follow_up) {
  const bool is_whole = extent == Extent::Whole || object.defined_at == object.revision;
  const RecordForm form{.type = type,
                        .cause = cause,
                        .key = &object.key(),
                        .uid = object.metadata().uid,
                        .created_at = object.metadata().created_at,
                        .previous = previous,
                        .object = {.definition = is_whole ? object.definition.get() : nullptr,
                                   .status = &object.status,
                                   .status_managers = &object.status_managers,
                                   .revision = object.revision,
                                   .defined_at = object.defined_at,
                                   .edited_at = object.edited_at},
                        .is_follow_up = is_follow_up};
  append_message(out, layout_of<RecordForm, schema::Record>(), &form);
}

Result<std::size_t> record_size(std::string_view bytes) {
  const auto cut_short = [] { return fail(Code::Damaged, "the record is cut short"); };
  if (bytes.size() < word_bytes) return cut_short();
  const std::uint32_t last_segment = table_entry(bytes, 0);
  if (last_segment >= segments_max) return fail(Code::Damaged, "the record has too many segments");
  std::size_t size = ((last_segment + 1) / 2 + 1) * word_bytes;
  if (bytes.size() < size) return cut_short();
  for (std::size_t i = 0; i <= last_segment; ++i) size += table_entry(bytes, i + 1) * word_bytes;
  if (bytes.size() < size) return cut_short();
  return size;
}

Result<RecordPeek> peek_record(std::string_view bytes) {
  RecordPeek peek;
  Decoding decoding(Decoding::Source::Server);
  SLUICE_TRY(open_record(bytes, decoding, [&](const OpenRecord& in) { peek = in.header; }));
  return peek;
}

Result<Record> decode_record(std::string_view bytes) { return decode_sharing(bytes, nullptr); }

Result<Change> to_change(Record record, const Object* earlier) {
  if (!record.object.definition) {
    if (earlier == nullptr || earlier->defined_at != record.defined_at ||
        earlier->key() != record.key) {
      return fail(Code::Damaged, fmt::format("the definition of {} from revision {} is missing",
                                             to_string(record.key), number(record.defined_at)));
    }
    record.object.definition = earlier->definition;
  }
  return Change{record.type, record.cause, std::make_shared<const Object>(std::move(record.object)),
                nullptr, record.is_follow_up};
}

struct RecordDecoder::Recent {
  TextCache texts;
  Sharing parts;
};

RecordDecoder::RecordDecoder() : recent_(std::make_unique<Recent>()) {}
RecordDecoder::RecordDecoder(RecordDecoder&& other) noexcept = default;
RecordDecoder& RecordDecoder::operator=(RecordDecoder&& other) noexcept = default;
RecordDecoder::~RecordDecoder() = default;

Result<Record> RecordDecoder::decode(std::string_view bytes,
                                     std::span<const std::uint32_t> large_sizes) {
  Result<Record> record = decode_sharing(bytes, &recent_->texts);
  if (!record || record->key.kind != Kind::Unit) return record;
  if (!mark_large_fields(record->object, large_sizes)) {
    return fail(Code::Damaged, to_string(record->key) + " lacks a field that is said to be large");
  }
  recent_->parts.share(record->object.edit_status<UnitStatus>());
  if (record->has_definition) recent_->parts.share(record->object.definition.edit());
  return record;
}

}  // namespace sluice::codec
