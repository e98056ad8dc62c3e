#include "tools/gate/cluster/client.h"

#include <gmock/gmock.h>

#include <string>
#include <thread>
#include <vector>

#include "tests/support/eventually.h"
#include "tests/support/temporary_directory.h"
#include "tests/tools/gate/cluster/scripted_api.h"

namespace sluice::gate::cluster {
namespace {

using test::in_turn;
using test::ScriptedApi;
using testing::ElementsAre;
using testing::HasSubstr;

TEST(ClusterClient, TellsRefusalsApart) {
  const ScriptedApi api(in_turn({{409, R"({"reason":"AlreadyExists","message":"taken"})"},
                                 {409, R"({"reason":"Conflict"})"},
                                 {422, "{}"},
                                 {502, "bad gateway\n<html>"}}));
  Client client(api.connection());
  EXPECT_EQ(client.create("/x", Json::object()).error(), (Error{Code::AlreadyExists, "taken"}));
  EXPECT_EQ(client.patch("/x", Json::object()).error().code, Code::Conflict);
  EXPECT_EQ(client.remove("/x").error().code, Code::Invalid);
  EXPECT_EQ(client.get("/x").error(),
            (Error{Code::Unavailable, "the API server answered 502: bad gateway"}));
  EXPECT_EQ(api.requests()[1].header("content-type"), "application/merge-patch+json");
  EXPECT_EQ(api.requests()[3].body, "");
}

TEST(ClusterClient, TriesAgainAfterTooManyRequestsOnlyWithinItsTimeout) {
  const ScriptedApi api(in_turn({{.status = 429, .headers = "Retry-After: 1\r\n"},
                                 {200, "7"},
                                 {.status = 429, .headers = "Retry-After: 600\r\n"}}));
  Client client(api.connection());
  EXPECT_EQ(client.get("/x").value(), Json::integer(7));
  EXPECT_EQ(client.get("/x").error().code, Code::Unavailable);
}

TEST(ClusterClient, ReadsItsTokenAgainWhenItIsRefused) {
  const test::TemporaryDirectory folder;
  const ScriptedApi api(in_turn({{200, "{}"}, {401}, {200, "{}"}, {401}, {401}}));
  Connection connection = api.connection();
  connection.token_file = folder.write("token", "old\n");
  Client client(connection);
  EXPECT_TRUE(client.get("/x"));
  folder.write("token", "new\n");
  EXPECT_TRUE(client.get("/x"));
  EXPECT_EQ(api.requests().front().header("authorization"), "Bearer old");
  EXPECT_EQ(api.requests().back().header("authorization"), "Bearer new");
  EXPECT_EQ(client.get("/x").error().code, Code::Unauthenticated);
}

TEST(ClusterClient, SendsNothingToAServerThatItCannotTrust) {
  const ScriptedApi api(in_turn({{200, "{}"}}));
  Connection stranger = api.connection();
  stranger.authority = test::Certificate("other").pem();
  EXPECT_THAT(Client(stranger).get("/x").error().message, HasSubstr("certificate"));
  Connection named = api.connection();
  named.server_name = "other.localhost";
  EXPECT_THAT(Client(named).get("/x").error().message, HasSubstr("other.localhost"));
  EXPECT_TRUE(api.requests().empty());
  named.server_name = "localhost";
  EXPECT_TRUE(Client(named).get("/x"));
}

TEST(ClusterClient, ListsInPagesAndGivesItemsTheirKind) {
  const ScriptedApi api(
      in_turn({{200, R"({"kind":"JobList","metadata":{"continue":"a+b"},"items":[{}]})"},
               {200, R"({"kind":"JobList","metadata":{"resourceVersion":"9"},"items":[{}]})"}}));
  std::vector<Text> kinds;
  const auto version = Client(api.connection()).list("/jobs", [&](const Json& item) {
    kinds.push_back(item["kind"].text());
  });
  EXPECT_EQ(version.value(), "9");
  EXPECT_THAT(kinds, ElementsAre("Job", "Job"));
  EXPECT_THAT(api.requests().back().target, HasSubstr("continue=a%2Bb"));
}

TEST(ClusterClient, AStopEndsACallThatGetsNoAnswer) {
  const ScriptedApi api(in_turn({}));
  const std::jthread caller([&](const std::stop_token& stop) {
    EXPECT_EQ(Client(api.connection(), stop).get("/x").error().message, "the gate is stopping");
  });
  EXPECT_TRUE(test::eventually([&] { return !api.requests().empty(); }));
}

TEST(ClusterClient, ANameStaysOnePartOfThePath) {
  EXPECT_EQ((Resource{"batch", "v1", "jobs"}.path("team", "a/b?c")),
            "/apis/batch/v1/namespaces/team/jobs/a%2Fb%3Fc");
  EXPECT_EQ((Resource{"", "v1", "pods"}.path()), "/api/v1/pods");
}

}  // namespace
}  // namespace sluice::gate::cluster
