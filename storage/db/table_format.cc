#include "storage/db/table_format.h"

#include <fmt/core.h>
#include <rocksdb/version.h>

#include <bit>
#include <fstream>

#include "storage/db/bytes.h"
#include "storage/db/rocksdb_settings.h"

namespace sluice::storage {
namespace {

// RocksDB has no call for this; rocksdb/table.h says which release reads which format.
constexpr int rocksdb_release = ROCKSDB_MAJOR * 100 + ROCKSDB_MINOR;
constexpr std::uint32_t readable_version_max =
    rocksdb_release >= 1004 ? 7 : (rocksdb_release >= 806 ? 6 : 5);
constexpr std::uint32_t plausible_version_max = 255;

// A footer is the checksum's type, 40 bytes that depend on the version, the version and the magic.
constexpr std::streamoff footer_bytes = 53;
constexpr std::size_t versioned_bytes = 40;
constexpr std::uint64_t table_magic = 0x88e241b785f4cff7;
constexpr std::string_view magic_since_version_6{"\x3e\x00\x7a\x00", 4};

// Empty for a file that cannot be read or is damaged, which opening it then reports.
std::optional<std::uint32_t> format_version_of(const std::string& path) {
  std::string footer(footer_bytes, '\0');
  std::ifstream file(path, std::ios::binary);
  if (!file.seekg(-footer_bytes, std::ios::end).read(footer.data(), footer_bytes)) return {};
  ByteReader reader(std::string_view(footer).substr(1));
  const bool has_newer_layout = reader.bytes(versioned_bytes).starts_with(magic_since_version_6);
  const auto version = reader.value<std::uint32_t>();
  if (reader.value<std::uint64_t>() != table_magic || version > plausible_version_max) return {};
  // No checksum covers the footers that we write.
  if (!has_newer_layout && std::has_single_bit(version ^ table_format_version)) return {};
  return version;
}

}  // namespace

Result<> require_known_table_formats(const Directory& directory) {
  const auto names = directory.disk().list(directory.database());
  for (const std::string& name : names.value_or(std::vector<std::string>())) {
    if (!name.ends_with(".sst")) continue;
    const auto version = format_version_of(directory.database() + "/" + name);
    if (version <= readable_version_max) continue;
    return tl::unexpected(
        from_newer_rocksdb(directory, fmt::format("{} has table format {}", name, *version)));
  }
  return {};
}

Error from_newer_rocksdb(const Directory& directory, std::string_view sign) {
  return {Code::Invalid,
          fmt::format("{} was written by a newer RocksDB than this sluice's {}.{} ({}); use the "
                      "sluice that wrote it, or move the store with that one's `sluice store "
                      "export` and this one's `sluice store import`",
                      directory.path(), ROCKSDB_MAJOR, ROCKSDB_MINOR, sign)};
}

}  // namespace sluice::storage
