#include "tools/gate/cluster/election.h"

#include <gtest/gtest.h>

#include <atomic>
#include <optional>
#include <string>

#include "tests/support/eventually.h"
#include "tests/tools/gate/cluster/scripted_api.h"

namespace sluice::gate::cluster {
namespace {

using namespace std::chrono_literals;
using test::eventually;

struct Elections : testing::Test {
  http::Response serve(const http::Message& request) {
    if (is_down) return {503};
    if (request.method == "GET") return {lease.is_null() ? 404 : 200, to_string(lease)};
    const Json sent = codec::parse_json(request.body).value();
    if (sent["metadata"]["resourceVersion"] != lease["metadata"]["resourceVersion"]) return {409};
    lease = sent;
    lease.edit("metadata").set("resourceVersion", Json::string(std::to_string(++version)));
    return {200, to_string(lease)};
  }

  static ElectionOptions as(const std::string& identity, std::chrono::seconds time) {
    return {"default", "gate", identity, time};
  }

  Json lease;
  int version = 0;
  std::atomic<bool> is_down = false;
  test::ScriptedApi api{[this](const http::Message& request) { return serve(request); }};
};

TEST_F(Elections, AnotherLeadsOnlyOnceTheLeaderHasResigned) {
  std::optional<Election> first(std::in_place, api.connection(), as("first", 1h));
  ASSERT_TRUE(eventually([&] { return first->leading(); }));
  const Election second(api.connection(), as("second", 2s));
  ASSERT_TRUE(eventually([&] { return api.requests().size() >= 5; }));
  EXPECT_FALSE(second.leading());
  first.reset();
  EXPECT_TRUE(eventually([&] { return second.leading(); }));
}

TEST_F(Elections, ASilentLeaderIsReplaced) {
  const auto dead =
      codec::parse_json(R"({"spec":{"holderIdentity":"a","leaseDurationSeconds":1}})");
  ASSERT_TRUE(Client(api.connection()).create("/leases", dead.value()));
  const Election heir(api.connection(), as("heir", 2s));
  EXPECT_TRUE(eventually([&] { return heir.leading(); }));
}

TEST_F(Elections, ALeaderThatCannotRenewStopsAndLeadsAgainLater) {
  const Election only(api.connection(), as("only", 2s));
  ASSERT_TRUE(eventually([&] { return only.leading(); }));
  is_down = true;
  ASSERT_TRUE(eventually([&] { return !only.leading(); }));
  is_down = false;
  EXPECT_TRUE(eventually([&] { return only.leading(); }));
}

}  // namespace
}  // namespace sluice::gate::cluster
