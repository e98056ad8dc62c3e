#include "storage/object_records.h"

#include "storage/db/bytes.h"

namespace sluice::storage {
namespace {

constexpr std::size_t id_suffix_bytes = 1 + sizeof(Revision);

}  // namespace

void assign_object_id(std::string& id, Kind kind, std::string_view ns, std::string_view name,
                      Revision created_at) {
  id.assign(1, static_cast<char>(kind));
  id.append(ns).append(1, '\0').append(name).append(1, '\0');
  append_big_endian(id, number(created_at));
}

bool is_well_formed_id(std::string_view id) {
  return id.size() > id_suffix_bytes && static_cast<std::size_t>(id.front()) < kind_count &&
         id.find('\0', 1) < id.size() - id_suffix_bytes;
}

std::string object_id(const Key& key, Revision created_at) {
  std::string id;
  assign_object_id(id, key.kind, key.ns, key.name, created_at);
  return id;
}

Key key_of_id(std::string_view id) {
  const std::string_view names = id.substr(1, id.size() - 1 - id_suffix_bytes);
  const std::size_t separator = names.find('\0');
  return {static_cast<Kind>(id.front()), names.substr(0, separator), names.substr(separator + 1)};
}

Revision creation_of_id(std::string_view id) {
  return Revision{ByteReader(id.substr(id.size() - sizeof(Revision))).big_endian()};
}

Result<ObjectPtr> decode_object(std::string_view whole, std::string_view status,
                                codec::RecordDecoder& decoder,
                                std::span<const std::uint32_t> large_sizes) {
  const auto object_of = [](codec::Record& record, const Object* earlier) {
    return codec::to_change(std::move(record), earlier).map([](Change change) {
      return std::move(change.object);
    });
  };
  auto first = decoder.decode(whole, large_sizes);
  SLUICE_TRY(first);
  if (status.empty()) return object_of(*first, nullptr);
  auto last = decoder.decode(status);
  SLUICE_TRY(last);
  return object_of(*last, first->has_definition ? &first->object : nullptr);
}

void append_imported_record(std::string& out, const Object& object) {
  codec::append_record(out, ChangeType::Created, Cause::Imported, {}, object, codec::Extent::Whole);
}

}  // namespace sluice::storage
