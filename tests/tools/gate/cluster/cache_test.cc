#include "tools/gate/cluster/cache.h"

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "tests/support/eventually.h"
#include "tests/tools/gate/cluster/scripted_api.h"

namespace sluice::gate::cluster {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string item(const std::string& name, int version) {
  return R"({"metadata":{"namespace":"team","managedFields":[],"name":")" + name + R"(","uid":")" +
         name + R"(","resourceVersion":")" + std::to_string(version) + "\"}}";
}

http::Response listing(const std::string& items) {
  return {200, R"({"metadata":{"resourceVersion":"5"},"items":[)" + items + "]}"};
}

std::string event(const std::string& type, const std::string& object) {
  return R"({"type":")" + type + R"(","object":)" + object + "}\n";
}

// A cache that has had all these answers, and waits for the next.
struct Played {
  explicit Played(const std::vector<http::Response>& answers) : api(test::in_turn(answers)) {
    cache.start();
    test::eventually("the last request", [&] { return api.requests().size() > answers.size(); });
    cache.stop();
  }

  void note(const Json& before, const Json& after) {
    const std::string name = (after.is_null() ? before : after)["metadata"]["name"].text().str();
    changes.push_back((before.is_null() ? "+" : after.is_null() ? "-" : "~") + name);
  }

  test::ScriptedApi api;
  std::vector<std::string> changes;
  Cache cache{api.connection(),
              {.resource = {"batch", "v1", "jobs"},
               .group_of = [](const Json&) { return "all"; },
               .on_change = std::bind_front(&Played::note, this)}};
};

TEST(ClusterCache, GoesOnFromItsBookmarkAfterAnOutage) {
  const Played played({listing(item("a", 1)),
                       {200, event("ADDED", item("b", 6)) + event("DELETED", item("a", 7)) +
                                 event("BOOKMARK", item("", 8))},
                       {503}});
  EXPECT_THAT(played.changes, ElementsAre("+a", "+b", "-a"));
  EXPECT_THAT(played.api.requests().back().target, HasSubstr("resourceVersion=8"));
  EXPECT_EQ(played.cache.members("all").size(), 1);
  EXPECT_EQ(played.cache.in_namespace("team").size(), 1);
  EXPECT_EQ(played.cache.in_namespace("tea").size(), 0);
  EXPECT_EQ(played.cache.find("team", "b")["metadata"].find("managedFields"), nullptr);
}

TEST(ClusterCache, ListsAgainWhenItsVersionHasExpiredAndReportsWhatWent) {
  const Played played({listing(item("a", 1) + ',' + item("b", 2)),
                       {200, event("ERROR", R"({"code":410})")},
                       listing(item("b", 3))});
  EXPECT_THAT(played.changes, ElementsAre("+a", "+b", "~b", "-a"));
}

TEST(ClusterCache, AFailedListDropsNothing) {
  const Played played({listing(item("a", 1)), {410}, {500}});
  EXPECT_THAT(played.changes, ElementsAre("+a"));
}

TEST(ClusterCache, FollowsAResourceThatComesAndGoes) {
  EXPECT_EQ(Played({http::Response{403}}).cache.state(), Cache::State::Loading);
  const std::string definition =
      R"({"spec":{"versions":[{"name":"v1","served":true}]},)"
      R"("status":{"conditions":[{"type":"Established","status":"True"}]}})";
  const Played played({{404},
                       listing(""),
                       {200, event("ADDED", definition)},
                       listing(item("a", 1)),
                       {404},
                       {404},
                       listing("")});
  EXPECT_THAT(played.api.requests().back().target,
              testing::ContainsRegex("/customresourcedefinitions.*jobs.batch&watch=true"));
  EXPECT_THAT(played.changes, ElementsAre("+a", "-a"));
  EXPECT_EQ(played.cache.state(), Cache::State::Absent);
}

TEST(ClusterCache, TakesTheAnswerToAWriteOnlyIfItIsNewer) {
  Played played({listing(item("a", 3))});
  for (const std::string& answer : {item("a", 10), item("a", 9), item("gone", 11)}) {
    played.cache.refresh(codec::parse_json(answer).value());
  }
  EXPECT_EQ(played.cache.find("team", "a")["metadata"]["resourceVersion"].text(), "10");
  EXPECT_EQ(played.cache.size(), 1);
}

}  // namespace
}  // namespace sluice::gate::cluster
