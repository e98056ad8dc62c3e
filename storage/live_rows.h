#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "engine/model/key.h"
#include "engine/model/time.h"
#include "storage/db/bytes.h"

// The rows of the table `live`; docs/storage.md has their layout.
namespace sluice::storage::live {

// The first byte of a row's key.
inline constexpr char expiry_rows = 'e';
inline constexpr char finished_rows = 'f';
inline constexpr char namespace_rows = 'n';
inline constexpr char object_rows = 'o';

// The last byte of an object's row.
inline constexpr char definition_part = 0;
inline constexpr char status_part = 1;

// The values of a finished unit's row, and of a namespace's. Both are stored as they lie in memory.
struct Finished {
  Revision created_at{};
  Revision revision{};
  Timestamp time;  // As finished_at() has it.
};
struct Totals {
  std::uint64_t count = 0;  // Of its finished units.
  std::uint64_t digest = 0;
  bool operator==(const Totals&) const = default;
};

inline std::string name_of(const Key& unit) {
  return unit.ns.str().append(1, '\0').append(unit.name.view());
}
inline Key unit_named(std::string_view name) {
  const std::size_t separator = std::min(name.find('\0'), name.size());
  return {Kind::Unit, name.substr(0, separator), name.substr(std::min(separator + 1, name.size()))};
}

inline std::string finished_key(std::string_view name) { return finished_rows + std::string(name); }

// With the sign bit flipped, times sort as they are.
inline constexpr std::uint64_t time_sign = std::uint64_t{1} << 63U;

inline std::string expiry_key(Timestamp time, std::string_view name) {
  std::string key(1, expiry_rows);
  append_big_endian(key, static_cast<std::uint64_t>(time.time_since_epoch().count()) ^ time_sign);
  return key.append(name);
}
inline std::pair<Timestamp, std::string_view> split_expiry_key(std::string_view key) {
  ByteReader reader(key.substr(1));
  const Duration since_epoch(static_cast<std::int64_t>(reader.big_endian() ^ time_sign));
  return {Timestamp(since_epoch), reader.rest()};
}

}  // namespace sluice::storage::live
