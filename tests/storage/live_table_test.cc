#include "storage/live_table.h"

#include <gmock/gmock.h>

#include "storage/loading.h"
#include "tests/storage/offline/fixture.h"

namespace sluice::test {
namespace {

using LiveRows = OfflineTest;
using Scrubbing = OfflineTest;

TEST_F(LiveRows, AMissingOneIsFoundByVerifyAndByAStart) {
  submit("a");
  commit();
  const Object unit = expected_at(head()).at(unit_key("a"));
  stop();
  edit_rows([&](storage::Database::Batch& batch) {
    batch.erase(storage::Table::Live,
                storage::live::object_rows +
                    storage::object_id(unit.key(), unit.metadata().created_at) +
                    storage::live::definition_part);
  });
  EXPECT_THAT(findings_in(data()), testing::HasSubstr("`live` does not agree"));
  open();
  const auto loaded = storage::load_objects(*store_, [](const ObjectPtr&) { return Result<>(); });
  EXPECT_TRUE(refused(loaded, Code::Damaged));
}

TEST_F(LiveRows, AStrayOneIsFoundByVerify) {
  commit_random(3);
  stop();
  edit_rows([](storage::Database::Batch& batch) {
    batch.put(storage::Table::Live, storage::live::expiry_key(start, "default"), "");
  });
  EXPECT_THAT(findings_in(data()), testing::HasSubstr("`live` does not agree"));
}

TEST_F(Scrubbing, FindsTheDamageThatTheStartOfALargeStoreDoesNotLookFor) {
  for (int count = 0; count < 40; ++count) {
    std::string noise(20'000, 0);
    for (char& byte : noise) byte = static_cast<char>(random_());
    submit("u" + std::to_string(count), noise);
    commit();
  }
  stop();
  options_.checked_bytes_max = 0;
  const auto scrub_all = [&]() -> Result<> {
    while (!store_->is_scrubbed()) SLUICE_TRY(store_->scrub());
    return {};
  };
  open();
  EXPECT_FALSE(store_->is_scrubbed());
  must(scrub_all());
  stop();

  const std::vector<std::string> files = database_files(".sst");
  const std::string largest = std::ranges::max(
      files, {}, [](const std::string& file) { return std::filesystem::file_size(file); });
  flip_bit(largest, std::filesystem::file_size(largest) / 4, 0);
  open();
  EXPECT_TRUE(refused(scrub_all(), Code::Damaged, ".sst"));
}

}  // namespace
}  // namespace sluice::test
