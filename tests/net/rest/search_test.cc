// The search of units, and their details.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <functional>

#include "tests/support/connected.h"
#include "tests/support/secure_server.h"

namespace sluice::test {
namespace {

using Names = std::vector<std::string>;
using testing::ElementsAre;
using testing::HasSubstr;

const std::string search_path = "/sluice/v1/workloads?";

// All pages of a search. `get` answers for a target.
Names all_found(const std::function<Answer(const std::string&)>& get, const std::string& query) {
  Names names;
  for (std::string token; token != "null";) {
    const Answer page = get(fmt::format("{}{}&continue={}", search_path, query, token));
    if (page.status != 200) throw std::runtime_error(page.message.body);
    for (const codec::Json& unit : page.body["units"].items()) names.push_back(at(unit, "name"));
    token = page["continue"];
  }
  return names;
}

void in_batches(client::Client& client, int count, const std::function<Operation(int)>& make) {
  for (int made = 0; made < count;) {
    Transaction batch;
    while (made < count && batch.operations.size() < 5000) batch.operations.push_back(make(made++));
    must(client.transact(std::move(batch)));
  }
}

class Search : public testing::Test {
 protected:
  Search() { must(admin.transact(working_queue(cluster_queue("q").cpu(2)))); }

  Names found(const std::string& query) const {
    return all_found([this](const std::string& target) { return server.get(target); }, query);
  }
  void submit(const Box<Definition>& unit) { must(admin.perform(create(unit))); }
  void perform(std::string_view name, Action action) {
    must(admin.perform({unit_key(name), std::move(action)}));
  }

  KubeServer server;
  client::Client admin = connect_to(server.address());
};

TEST_F(Search, ListsEveryPhaseInOrderWhateverTheSizeOfAPage) {
  must(admin.transact(working_queue(cluster_queue("other").cpu(1))));
  for (const char* name : {"older", "newer"}) submit(unit(name));
  perform("older", op::Finish{});
  perform("newer", op::Finish{.reason = "Failed"});
  for (const char* name : {"runs", "stops", "paused", "waits"}) submit(unit(name).cpu(1));
  submit(unit("urgent").in("other").cpu(2).priority(5));
  submit(unit("lost").in("nowhere"));
  perform("stops", op::Evict{});
  perform("paused", op::Suspend{});

  for (const char* limit : {"1", "2", "3", "8", "50"}) {
    EXPECT_THAT(
        found(std::string("limit=") + limit),
        ElementsAre("runs", "stops", "urgent", "paused", "waits", "lost", "newer", "older"));
  }
  EXPECT_EQ(server.get(search_path + "limit=8")["continue"], "null");
  EXPECT_THAT(found("phases=evicting,inactive"), ElementsAre("stops", "paused"));
  EXPECT_THAT(found("phases=pending&clusterQueue=q"), ElementsAre("waits"));
  EXPECT_THAT(found("clusterQueue=other"), ElementsAre("urgent"));
  EXPECT_THAT(found("queue=nowhere"), ElementsAre("lost"));
  EXPECT_THAT(found("outcome=failed"), ElementsAre("newer"));
  EXPECT_THAT(found("search=ER"), ElementsAre("newer", "older"));
  EXPECT_THAT(found("owner=nobody"), ElementsAre());
}

TEST_F(Search, FollowsAFinishedUnitThatIsRetriedDeletedOrReplaced) {
  for (const char* name : {"a", "b", "c"}) {
    submit(unit(name).claimable());
    perform(name, op::Finish{.reason = "Failed"});
  }
  EXPECT_TRUE(server.stop().ok());  // So that they are in the table of names.
  server.start();
  perform("a", op::Retry{});
  perform("b", op::Delete{});
  perform("c", op::Delete{});
  submit(unit("c"));
  perform("c", op::Finish{});
  EXPECT_THAT(found(""), ElementsAre("a", "c"));
  EXPECT_THAT(found("outcome=failed"), ElementsAre());
}

// There are more of each than a step looks at, and than are looked up one by one.
TEST_F(Search, FindsTheFewAmongManyThatWaitOrAreOnlyOnDisk) {
  must(admin.transact(working_queue(cluster_queue("rare").cpu(1))));
  constexpr int count = 21'000;
  const auto name = [](int index) { return fmt::format("u{}x", index); };
  const auto is_rare = [](int index) { return index % 10'000 == 999; };
  in_batches(admin, count, [&](int index) {
    return create(unit(name(index)).in(is_rare(index) ? "rare" : "q").cpu(9));
  });
  EXPECT_THAT(found("search=0999x"), ElementsAre("u10999x", "u20999x"));

  in_batches(admin, count, [&](int index) {
    return Operation{unit_key(name(index)),
                     op::Finish{.reason = is_rare(index) ? "Failed" : "Succeeded"}};
  });
  for (const bool is_restarted : {false, true}) {
    if (is_restarted) server.restart();
    EXPECT_THAT(found("search=u999x"), ElementsAre("u999x"));
    for (const char* query :
         {"outcome=failed", "queue=rare&limit=1", "clusterQueue=rare&limit=2"}) {
      EXPECT_THAT(found(query), ElementsAre("u20999x", "u10999x", "u999x")) << query;
    }
  }
}

TEST_F(Search, RefusesBadParametersByName) {
  for (const auto& [query, cause] : std::vector<std::pair<std::string, std::string>>{
           {"phases=pending,running", "each of phases must be"},
           {"outcome=lost", "outcome must be"},
           {"limit=many", "limit"},
           {"continue=x:1:2", "continue must be"},
           {"continue=w:99999999999:1", "continue must be"},
           {"continue=f:soon", "continue must be"}}) {
    const Answer answer = server.get(search_path + query);
    EXPECT_EQ(answer.status, 400) << query;
    EXPECT_THAT(answer["message"], HasSubstr(cause));
  }
}

TEST_F(Search, DetailsSayWhatAUnitAsksForAndHas) {
  submit(
      unit("a").cpu(1).pods(3, 1).label("team", "x").annotation("sluice/expected-duration", "2m"));
  const Answer details = server.get("/sluice/v1/namespaces/default/workloads/a/details");
  EXPECT_EQ(details["requests.cpu"], "3");
  EXPECT_EQ(details["charged.cpu"], "2");
  EXPECT_EQ(details["flavors.0"], "f");
  EXPECT_EQ(details["runTimeSeconds"], "120");
  EXPECT_EQ(details["labels.team"], "x");
  EXPECT_EQ(server.get("/sluice/v1/namespaces/default/workloads/b/details").status, 404);
}

TEST(LimitedSearch, FindsOnlyTheUnitsOfItsOwnNamespaces) {
  const SecureServer server(identity("bea", "role: reader, namespaces: [b, d]"));
  client::Client admin = connect_to(server.address());
  must(admin.transact(working_queue(cluster_queue("q").cpu(9))));
  for (const std::string ns : {"a", "b", "c", "d"}) {
    must(admin.transact({{create(local_queue("q", "q").in_namespace(ns)),
                          create(unit("runs-" + ns).in_namespace(ns).cpu(1)),
                          create(unit("waits-" + ns).in_namespace(ns).cpu(9)),
                          create(unit("ends-" + ns).in_namespace(ns)),
                          {unit_key("ends-" + ns, ns), op::Finish{}}}}));
  }
  const auto bea = server.https(token_of("bea"));
  const auto get = [&](const std::string& target) { return bea->send("GET", target); };
  for (const char* query : {"limit=1", "clusterQueue=q"}) {
    EXPECT_THAT(all_found(get, query),
                ElementsAre("runs-b", "runs-d", "waits-b", "waits-d", "ends-d", "ends-b"));
  }
  EXPECT_THAT(all_found(get, "namespace=d"), ElementsAre("runs-d", "waits-d", "ends-d"));
  EXPECT_EQ(get(search_path + "namespace=a").status, 403);
  EXPECT_EQ(get("/sluice/v1/namespaces/a/workloads/ends-a/details").status, 403);
}

}  // namespace
}  // namespace sluice::test
