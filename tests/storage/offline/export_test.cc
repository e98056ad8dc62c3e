#include "storage/offline/export.h"

#include <filesystem>
#include <sstream>

#include "storage/offline/import.h"
#include "tests/storage/offline/fixture.h"

namespace sluice::test {
namespace {

using Export = OfflineTest;

TEST_F(Export, AnExportComesBackExactly) {
  add(name_space("default").object());
  submit("binary", std::string_view("\0\xff\n", 3));
  commit_random(30);
  std::stringstream text;
  storage::Snapshot source = snapshot();
  must(write_export(source, head(), [&](std::string_view line) { text << line; }));
  std::string header;
  std::getline(text, header);
  storage::Export exported = must(storage::read_export("file", header, text));
  const auto stop = [](std::string_view activity, auto) { return activity != "objects written"; };
  EXPECT_TRUE(refused(storage::import_objects(exported, fresh_, now_, stop), Code::Unavailable));
  EXPECT_TRUE(refused(storage::open_read_only(fresh_), Code::Invalid, "left unfinished"));
  must(storage::import_objects(exported, fresh_, now_));
  expect_copy(fresh_, head());

  exported.objects.push_back(exported.objects.back());
  EXPECT_TRUE(refused(storage::import_objects(exported, backup_, now_), Code::AlreadyExists,
                      "is there twice"));
  EXPECT_FALSE(std::filesystem::exists(backup_));
}

TEST_F(Export, AnExportPastItsLimitsIsRefused) {
  const auto read = [](std::string_view revision, const std::string& rest) {
    std::istringstream lines(rest);
    return storage::read_export(
        "file", std::string(R"({"sluiceExport":1,"revision":")").append(revision) + "\"}", lines);
  };
  EXPECT_TRUE(read("1", R"({"end":true})"));
  EXPECT_TRUE(refused(read("9223372036854775807", R"({"end":true})"), Code::Invalid, "revision"));
  EXPECT_TRUE(refused(read("1", "\n" + std::string(limits::request_bytes_max, ' ')), Code::TooLarge,
                      "file:3: "));
}

}  // namespace
}  // namespace sluice::test
