#include "tools/serve/config.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/support/temporary_directory.h"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

// Options of each sort that `serve` has.
struct Configured {
  std::string data;
  std::size_t objects_max = 0;
  std::optional<bool> fair_sharing;
  std::vector<std::string> apply;
  std::vector<Option> options{{"--data", "DIR", "", into(data)},
                              {"--max-objects", "N", "", into(objects_max, 1)},
                              {"--fair-sharing", "", "", into(fair_sharing)},
                              {"--apply", "PATH", "", into(apply), Use::Repeated}};
  OptionSources sources{options, {}};

  Result<Settings> file(std::string_view text) {
    return sources.read_config(TemporaryDirectory().write("config.yaml", text));
  }
  Result<std::vector<std::string>> variables(const std::vector<std::string>& entries) {
    return sources.read_environment(entries);
  }
};

Result<Settings> config_of(std::string_view text) { return Configured().file(text); }
Result<Settings> read_config(const std::string& path) {
  return Configured().sources.read_config(path);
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
      {"keepFinished: 1h\nfairShareing: {}",
       R"(line 2: fairShareing: unknown key (did you mean "fairSharing"?))"},
      {"max-objects: 5", R"(line 1: max-objects: unknown key (did you mean "maxObjects"?))"},
      {"waitForPodsReady:\n  timeout: 1m\n  blockAdmision: true",
       R"(line 3: waitForPodsReady.blockAdmision: unknown key (did you mean "blockAdmission"?))"},
      {"resources:\n  transformations:\n  - {imput: a}",
       R"(line 3: resources.transformations[0].imput: unknown key (did you mean "input"?))"},
      {"colour: red", "line 1: colour: unknown key"},
      {R"("\e[2J": red)", R"(line 1: \x1b[2J: unknown key)"},
      {"spec: {}\ncolour: red", "line 2: colour: unknown key"},
      {"spec: {}\nkeepFinished: 1h", "line 2: keepFinished: belongs under spec"},
      {"\nmaxObjects: many", "line 2: maxObjects: \"many\" must be a whole number"},
      {"data: [a, b]", "line 1: data: must be one value"},
      {"data:", "line 1: data: has no value"},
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

TEST(Config, HoldsOptionsBesideTheSettings) {
  Configured got;
  EXPECT_EQ(got.file("data: 2024.10\nmaxObjects: 0x10\nfairSharing: yes\napply: [a, b]\n"
                     "keepFinished: 1h"),
            Settings{.keep_finished = 1h});
  EXPECT_EQ(got.data, "2024.10");
  EXPECT_EQ(got.objects_max, 16);
  EXPECT_EQ(got.fair_sharing, true);
  EXPECT_THAT(got.apply, ElementsAre("a", "b"));
}

TEST(Config, TheCommandLineComesBeforeVariablesAndThoseBeforeTheFile) {
  Configured got;
  got.sources = OptionSources(got.options, {"--data"});
  ASSERT_TRUE(got.variables({"SLUICE_DATA=x", "SLUICE_APPLY=a=b\r", "SLUICE_MAX_OBJECTS="}));
  ASSERT_TRUE(got.file("data: y\napply: c\nmaxObjects: 7"));
  EXPECT_EQ(got.data, "");
  EXPECT_THAT(got.apply, ElementsAre("a=b"));
  EXPECT_EQ(got.objects_max, 7);
}

TEST(Config, VariablesOfKubernetesAndOfClientsAreLeftAlone) {
  EXPECT_THAT(
      Configured()
          .variables({"SLUICE_PORT=tcp://10.0.0.1:7401", "SLUICE_PORT_7401_TCP_PROTO=tcp",
                      "SLUICE_SERVICE_HOST=10.0.0.1", "SLUICE_SERVICE_PORT_HTTP=7401",
                      "SLUICE_DATA_PORT=tcp://10.0.0.2:80", "SLUICE_SERVER=unix:a",
                      "SLUICE_TOKEN_FILE=a", "SLUICE_UNIT=a", "DATA=a", "SLUICE_COLOUR=red"})
          .value(),
      ElementsAre("SLUICE_COLOUR"));
}

TEST(Config, AWrongVariableIsNamed) {
  EXPECT_THAT(Configured().variables({"SLUICE_MAXOBJECTS=1"}).error().message,
              HasSubstr(R"(did you mean "SLUICE_MAX_OBJECTS"?)"));
  EXPECT_THAT(Configured().variables({"SLUICE_FAIR_SHARING=maybe"}).error().message,
              HasSubstr("SLUICE_FAIR_SHARING: \"maybe\""));
}

TEST(Config, WhatIsNoConfigFileIsRefusedQuickly) {
  EXPECT_THAT(read_config("/dev/zero").error().message, HasSubstr("at most"));
  EXPECT_THAT(read_config(TemporaryDirectory().path()).error().message, HasSubstr("directory"));
}

}  // namespace
}  // namespace sluice::test
