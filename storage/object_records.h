#pragma once

#include <string>
#include <string_view>

#include "storage/codec/record.h"

namespace sluice::storage {

// An id tells an object from others that have had the same key. Ids sort by key, then by creation.
std::string object_id(const Key& key, Revision created_at = {});
// The same into a string whose memory is reused.
void assign_object_id(std::string& id, Kind kind, std::string_view ns, std::string_view name,
                      Revision created_at);

bool is_well_formed_id(std::string_view id);
// These two require a well-formed id, as ObjectCursor gives.
Key key_of_id(std::string_view id);
Revision creation_of_id(std::string_view id);

// The records that make up an object's latest version.
struct ObjectRecords {
  Revision revision{};
  std::string whole;   // The last record that has the definition.
  std::string status;  // The last record, if that has none.

  bool deleted() const { return whole.empty() && status.empty(); }
};

// Requires that the object is not deleted.
Result<ObjectPtr> decode_object(std::string_view whole, std::string_view status,
                                codec::RecordDecoder& decoder,
                                std::span<const std::uint32_t> large_sizes = {});
inline Result<ObjectPtr> decode_object(const ObjectRecords& records,
                                       codec::RecordDecoder& decoder) {
  return decode_object(records.whole, records.status, decoder);
}

// Appends the record with which an object starts in a new store or travels in a checkpoint.
void append_imported_record(std::string& out, const Object& object);

}  // namespace sluice::storage
