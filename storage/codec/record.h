#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "engine/model/change.h"
#include "engine/model/error.h"

// A record is one change as a Cap'n Proto message of its own (model.capnp's Record) in the standard
// stream framing. The same bytes serve the journal, the table of objects and subscribers. Its
// length is a multiple of eight.
//
// The readers accept any bytes, at any alignment, and report Damaged. Any thread may call these.
namespace sluice::codec {

// Whether a record has the object's definition.
enum class Extent : std::uint8_t { Changed /* Only if the change redefines it. */, Whole };

void append_record(std::string& out, const Change& change, Extent extent = Extent::Changed);

struct RecordHeader {
  ChangeType type = ChangeType::Created;
  Cause cause = Cause::Created;
  Uid uid;
  Revision created_at{};
  Revision revision{};
  Revision defined_at{};
  Revision edited_at{};
  Revision previous{};  // Of the version that this one replaces; none for a creation.
  bool has_definition = false;
  bool is_follow_up = false;

  bool operator==(const RecordHeader&) const = default;
};

// For a version whose predecessor is not at hand, as when a decoded record is made whole.
void append_record(std::string& out, ChangeType type, Cause cause, Revision previous,
                   const Object& object, Extent extent, bool is_follow_up = false);

// The length of the record that `bytes` starts with. Fails if it is not all there.
Result<std::size_t> record_size(std::string_view bytes);

struct RecordPeek : RecordHeader {
  std::size_t size = 0;  // Of the record.
  Kind kind = Kind::Unit;
  std::string_view ns;  // These two point into the record.
  std::string_view name;

  Key key() const { return {kind, ns, name}; }
};

// Allocates nothing if the bytes are aligned to eight. Here and below, bytes after the first record
// are not looked at.
Result<RecordPeek> peek_record(std::string_view bytes);

struct Record : RecordHeader {
  Key key;
  // Its definition is empty if the record has none. Before use, supply that of the same object's
  // version `defined_at`.
  Object object;
};

Result<Record> decode_record(std::string_view bytes);

// A change without `previous`. `earlier` is any version of the object with the same definition; it
// may be null if the record is whole. Fails if it is needed and is null or has another definition.
Result<Change> to_change(Record record, const Object* earlier);

// Decodes as decode_record does, and lets equal long texts, pod sets, labels and admissions of
// nearby records share memory. One thread at a time.
class RecordDecoder {
 public:
  RecordDecoder();
  RecordDecoder(RecordDecoder&& other) noexcept;
  RecordDecoder& operator=(RecordDecoder&& other) noexcept;
  ~RecordDecoder();

  // `large_sizes` is what take_large_fields() returned before the record was written.
  Result<Record> decode(std::string_view bytes, std::span<const std::uint32_t> large_sizes = {});

 private:
  struct Recent;
  std::unique_ptr<Recent> recent_;
};

}  // namespace sluice::codec
