#include "tools/serve/config.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/support/temporary_directory.h"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

Result<Settings> config_of(std::string_view text) {
  return read_config(TemporaryDirectory().write("config.yaml", text));
}

TEST(Config, TheManualsExampleIsAccepted) {
  const std::string manual = read_file(SLUICE_MANUAL);
  const std::size_t start = manual.find('\n', manual.find("```yaml"));
  const Result<Settings> settings =
      config_of(manual.substr(start, manual.find("```", start) - start));
  ASSERT_TRUE(settings) << to_string(settings.error());
  EXPECT_EQ(settings->admission_fair_sharing->usage_half_life_time, 168h);
  EXPECT_EQ(settings->wait_for_pods_ready->requeuing_strategy.backoff_limit_count, 5);
  EXPECT_EQ(settings->resources.transformations.front().strategy, TransformStrategy::Replace);
}

TEST(Config, MeansTheSameHoweverItWasSaved) {
  const Settings expected{.fair_sharing = FairSharingSettings{}, .keep_finished = 90min};
  for (const char* text : {
           "fairSharing: {}\nkeepFinished: 1h30m",
           "\xef\xbb\xbf---\r\n# Ours.\r\nfairSharing: {}\r\nkeepFinished: '90m'\r\n---\r\n",
           R"({"fairSharing": {}, "keepFinished": "1.5h"})",
           "kind: Settings\nspec:\n  fairSharing: {}\n  keepFinished: 90m\n",
       }) {
    EXPECT_EQ(config_of(text), expected) << text;
  }
  EXPECT_EQ(config_of("# Nothing yet.\n"), Settings{});
}

TEST(Config, AMistakeIsNamedWithItsLine) {
  const std::pair<const char*, const char*> cases[] = {
      {"keepFinished: 1h\nfairShareing: {}", "line 2: fairShareing"},
      {"waitForPodsReady:\n  timeout: 1m\n  blockAdmision: true", "line 3"},
      {"\nwaitForPodsReady:\n  timeout: 0s", "line 3: waitForPodsReady.timeout"},
      {"spec:\n  waitForPodsReady:\n    timeout: 0s", "line 3: spec.waitForPodsReady.timeout"},
      {"\n\nkeepFinished: soon", "line 3: keepFinished"},
      {"keepFinished: 1h\nkeepFinished: 2h", "line 2"},
      {"keepFinished: 1h\n---\nfairSharing: {}", "line 3"},
      {"keepFinished: 1h\nfairSharing:\n", "line 2: fairSharing: has no value"},
      {"- keepFinished", "line 1"},
  };
  for (const auto& [text, place] : cases) {
    const Result<Settings> settings = config_of(text);
    ASSERT_FALSE(settings) << text;
    EXPECT_THAT(settings.error().message, HasSubstr(std::string("config.yaml: ") + place));
  }
}

TEST(Config, WhatIsNoConfigFileIsRefusedQuickly) {
  EXPECT_THAT(read_config("/dev/zero").error().message, HasSubstr("at most"));
  EXPECT_THAT(read_config(TemporaryDirectory().path()).error().message, HasSubstr("directory"));
}

}  // namespace
}  // namespace sluice::test
