#include <filesystem>

#include "storage/db/bytes.h"
#include "storage/offline/compact.h"
#include "storage/offline/read_only.h"
#include "storage/offline/repair.h"
#include "tests/storage/fixture.h"

namespace sluice::test {
namespace {

constexpr std::size_t version_from_end = 12;
constexpr std::size_t layout_from_end = 52;

class TableFormat : public StoreTest {
 protected:
  TableFormat() {
    commit_random(5);
    stop();
    table_ = database_files(".sst").back();
  }

  void overwrite_table(std::size_t from_end, std::string_view bytes) const {
    std::string file = read_file(table_);
    write_file(table_, file.replace(file.size() - from_end, bytes.size(), bytes));
  }

  void expect_named_as_newer(std::string_view sign) {
    const auto before = files_in(data());
    const std::string fresh = directory_ / "new";
    const auto ignore = [](const auto&) {};
    for (const Result<>& result : {try_open(), storage::open_read_only(data()).map(ignore),
                                   storage::repair(data(), fresh, start).map(ignore),
                                   storage::compact(data(), {}, start).map(ignore)}) {
      ASSERT_TRUE(refused(result, Code::Invalid, "was written by a newer RocksDB"));
      EXPECT_TRUE(refused(result, Code::Invalid, sign));
      EXPECT_EQ(result.error().message.find("damaged"), std::string::npos);
    }
    EXPECT_TRUE(files_in(data()) == before);
    EXPECT_FALSE(std::filesystem::exists(fresh));
  }

  std::string table_;
};

// A whole record of a log or manifest.
std::string log_record(std::string_view payload) {
  const std::string checked = '\1' + std::string(payload);
  std::uint32_t crc = ~0U;
  for (const unsigned char byte : checked) {
    crc ^= byte;
    for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ ((crc & 1) != 0 ? 0x82f63b78 : 0);
  }
  std::string record;
  storage::append_value(record, std::uint32_t{std::rotr(~crc, 15) + 0xa282ead8});
  storage::append_value(record, static_cast<std::uint16_t>(payload.size()));
  return record + checked;
}

TEST_F(TableFormat, EveryFileHasTheFormatThatRocksDb7Reads) {
  for (const std::string& path : database_files(".sst")) {
    const std::string file = read_file(path);
    const std::string_view version = std::string_view(file).substr(file.size() - version_from_end);
    EXPECT_EQ(storage::ByteReader(version).value<std::uint32_t>(), 5U) << path;
  }
}

TEST_F(TableFormat, ANewerTableIsNamedAsThatAndLeftAlone) {
  overwrite_table(layout_from_end, {"\x3e\x00\x7a\x00", 4});
  for (const char version : {'\15', '\24'}) {
    overwrite_table(version_from_end, {&version, 1});
    expect_named_as_newer(table_.substr(table_.rfind('/') + 1) + " has table format " +
                          std::to_string(int{version}));
  }
}

TEST_F(TableFormat, ANewerManifestIsNamedAsThatAndLeftAlone) {
  const std::string manifest = database_files("MANIFEST").back();
  const char unknown_tag = 99;
  write_file(manifest, read_file(manifest) + log_record({&unknown_tag, 1}));
  expect_named_as_newer("its manifest has an unknown field");
}

TEST_F(TableFormat, AFlippedBitInTheVersionIsDamage) {
  const std::size_t offset = read_file(table_).size() - version_from_end;
  for (const int bit : {1, 3, 7}) {
    flip_bit(table_, offset, bit);
    EXPECT_TRUE(refused(try_open(), Code::Damaged, table_)) << bit;
    flip_bit(table_, offset, bit);
  }
}

}  // namespace
}  // namespace sluice::test
