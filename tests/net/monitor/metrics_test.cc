#include <gmock/gmock.h>

#include <map>
#include <regex>
#include <set>

#include "net/client/client.h"
#include "tests/support/builders.h"
#include "tests/support/command_line.h"
#include "tests/support/kube_api.h"

namespace sluice::test {
namespace {

using testing::Contains;
using testing::HasSubstr;

using Samples = std::map<std::string, double>;  // By name and labels, as they are written.

std::set<std::string> words_matching(const std::string& text, const std::string& pattern) {
  const std::regex expression(pattern);
  return {std::sregex_token_iterator(text.begin(), text.end(), expression, 1), {}};
}

class Metrics : public testing::Test {
 protected:
  std::unique_ptr<http::Client> connect() const {
    return http::Client::connect(*parse_address(server_.metrics_address()), wait_limit).value();
  }

  http::Message call(std::string_view target, std::string_view method = "GET",
                     std::string_view headers = {}) const {
    return connect()->call(http::format_request(method, target, headers)).value();
  }

  static Samples parse(const std::string& text) {
    Samples samples;
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line);) {
      if (line.starts_with('#')) continue;
      const std::size_t space = line.rfind(' ');
      EXPECT_TRUE(samples.emplace(line.substr(0, space), std::stod(line.substr(space))).second)
          << "twice: " << line;
    }
    return samples;
  }

  Samples scrape() const { return parse(call("/metrics").body); }

  // For the figures that follow within a second.
  Samples await(const std::string& series, double value) const {
    Samples samples;
    EXPECT_TRUE(eventually([&] {
      samples = scrape();
      return samples.contains(series) && samples.at(series) == value;
    })) << series;
    return samples;
  }

  // Waits for the disk's figures, which a scrape on a slow machine may go without.
  std::string whole_scrape() const {
    std::string text;
    EXPECT_TRUE(eventually([&] {
      text = call("/metrics").body;
      return text.find("sluice_store_bytes") != std::string::npos;
    }));
    return text;
  }

  void sluice(const std::string& line) const {
    const Exit exit = server_.sluice(words(line));
    ASSERT_TRUE(exit.ok()) << line << '\n' << exit;
  }

  // In a queue of 4 CPUs, `high` preempts `low` and runs, and `low` waits again.
  void play_a_preemption() const {
    server_.create_queue(4);
    sluice("submit low --queue q --request cpu=3");
    sluice("submit high --queue q --request cpu=2500m --priority 5");
    sluice("release low");
  }

  KubeServer& server() { return server_; }

 private:
  KubeServer server_{{"--metrics", "127.0.0.1:0", "--fair-sharing"}};
};

const std::string of_q = R"({cluster_queue="q",replica_role="standalone"})";

TEST_F(Metrics, FollowTheUnitsOfAQueue) {
  play_a_preemption();
  const std::string cpu =
      R"({cohort="",cluster_queue="q",flavor="f",resource="cpu",replica_role="standalone"})";
  await(
      R"(kueue_local_queue_pending_workloads{name="q",namespace="default",replica_role="standalone"})",
      1);
  Samples got = await("kueue_cluster_queue_resource_usage" + cpu, 2.5);
  EXPECT_EQ(got.at("kueue_cluster_queue_nominal_quota" + cpu), 4);
  EXPECT_EQ(got.at("kueue_pending_workloads" + of_q), 1);
  EXPECT_EQ(got.at("kueue_admitted_active_workloads" + of_q), 1);
  EXPECT_EQ(got.at("kueue_quota_reserved_workloads_total" + of_q), 2);
  EXPECT_EQ(got.at("kueue_admitted_workloads_total" + of_q), 2);
  EXPECT_EQ(
      got.at(
          R"(kueue_evicted_workloads_total{cluster_queue="q",reason="Preempted",replica_role="standalone"})"),
      1);
  EXPECT_EQ(
      got.at(
          R"(kueue_cluster_queue_status{cluster_queue="q",status="active",replica_role="standalone"})"),
      1);
  EXPECT_EQ(got.at("kueue_admission_wait_time_seconds_count" + of_q), 2);
  EXPECT_EQ(got.at(R"(sluice_objects{kind="Workload"})"), 2);

  sluice("finish low");  // Which was waiting.
  sluice("finish high --dry-run");
  EXPECT_EQ(scrape().at("kueue_finished_workloads_total" + of_q), 1);

  server().restart();
  got = await("kueue_pending_workloads" + of_q, 0);
  EXPECT_EQ(got.at("kueue_admitted_active_workloads" + of_q), 1);
  EXPECT_EQ(got.at("kueue_admitted_workloads_total" + of_q), 0);
  EXPECT_EQ(got.at(R"(sluice_objects{kind="Workload"})"), 2);

  sluice("delete low high");
  sluice("delete clusterqueue q");
  got = await(R"(sluice_objects{kind="ClusterQueue"})", 0);
  EXPECT_FALSE(got.contains("kueue_pending_workloads" + of_q));
}

TEST_F(Metrics, AUsersReasonMakesNoSeriesOfItsOwn) {
  server().create_queue(4);
  sluice("submit a --queue q --request cpu=1");
  const Answer evicted =
      server().send("PATCH", workloads + "/a/status",
                    "[{op: add, path: /status/conditions/-, value: {type: Evicted, status: 'True', "
                    "reason: Lunch, message: '', lastTransitionTime: '" +
                        time_now() + "'}}]",
                    "json-patch+json");
  ASSERT_EQ(evicted.status, 200) << evicted["message"];
  EXPECT_EQ(
      scrape().at(
          R"(kueue_evicted_workloads_total{cluster_queue="q",reason="Other",replica_role="standalone"})"),
      1);
}

TEST_F(Metrics, CountCommitsWatchesAndRefusals) {
  const Samples before = scrape();
  KubeWatch watch = server().watch(workloads + "?watch=1");
  server().post("/api/v1/namespaces", "{metadata: {name: team}}");
  EXPECT_EQ(server().get(workloads + "/none").status, 404);
  EXPECT_EQ(server().sluice({"finish", "none"}).code, 1);

  const Samples got = parse(server().get("/metrics").message.body);
  for (const char* series : {"sluice_revision", "sluice_commit_changes_sum", "sluice_watches",
                             "sluice_commit_sync_seconds_count"}) {
    EXPECT_EQ(got.at(series), before.at(series) + 1) << series;
  }
  EXPECT_GT(got.at("sluice_commit_sync_seconds_sum"), before.at("sluice_commit_sync_seconds_sum"));
  EXPECT_GT(got.at("sluice_loop_turn_seconds_sum"), before.at("sluice_loop_turn_seconds_sum"));
  EXPECT_EQ(got.at(R"(sluice_refusals_total{protocol="http",code="404"})"), 1);
  EXPECT_EQ(got.at(R"(sluice_refusals_total{protocol="native",code="notFound"})"), 1);
  EXPECT_GT(parse(whole_scrape()).at("sluice_store_bytes"), 0);
}

TEST_F(Metrics, TheirOwnListenerServesProbesAndNoObjects) {
  for (const char* probe : {"/readyz", "/livez", "/healthz"}) EXPECT_EQ(call(probe).body, "ok");
  for (const std::string& target :
       {workloads, kueue, std::string("/metrics/../api/v1/namespaces")}) {
    EXPECT_EQ(call(target).status, 404) << target;
  }
  EXPECT_EQ(call("/metrics", "POST").status, 404);
  EXPECT_EQ(call("/metrics", "GET", "Origin: http://example.com\r\n").status, 403);
  EXPECT_EQ(server().stop().code, 0);
}

TEST_F(Metrics, AScrapeOfManyQueuesThatIsNotReadHoldsNobodyUp) {
  constexpr int count = 10'000;
  client::Client client = client::Client::connect({server().address(), wait_limit}).value();
  Transaction all;
  for (int i = 0; i < count; ++i) {
    const Object queue = make_object({Kind::ClusterQueue, {}, "queue-" + std::to_string(i)});
    all.operations.emplace_back(queue.key(), op::Create{queue.definition});
  }
  ASSERT_TRUE(client.transact(all));

  // The answer is larger than the buffers on its way, so the server has to pause in it.
  const std::unique_ptr<http::Client> scraper = connect();
  ASSERT_TRUE(scraper->send(http::format_request("GET", "/metrics")));
  ASSERT_TRUE(scraper->read());
  ASSERT_TRUE(connect()->send(http::format_request("GET", "/metrics")));  // And hangs up.
  sluice("delete clusterqueue queue-5000");

  const Samples got = parse(scraper->receive().value().body);
  const auto series_of = [&](std::string_view name) {
    return std::ranges::count_if(got, [&](const auto& one) { return one.first.starts_with(name); });
  };
  EXPECT_THAT(series_of("kueue_pending_workloads{"), testing::AnyOf(count - 1, count));
  EXPECT_THAT(series_of("kueue_cluster_queue_status{") / 3, testing::AnyOf(count - 1, count));
  EXPECT_EQ(server().stop().code, 0);
}

TEST_F(Metrics, TheManualListsThemAllAndTheAlertsUseNoOthers) {
  const std::set<std::string> served = words_matching(whole_scrape(), "# TYPE (\\w+)");
  const std::string name = "((?:kueue|sluice|process)_\\w+?)";
  EXPECT_EQ(words_matching(read_file(source_path("docs/metrics.md")), "`" + name + "`"), served);
  const std::set<std::string> used =
      words_matching(read_file(source_path("deploy/alerts.yaml")), name + "(?:_bucket|_sum)?\\b");
  EXPECT_FALSE(used.empty());
  for (const std::string& metric : used) EXPECT_THAT(served, Contains(metric));
}

TEST_F(Metrics, PromtoolAcceptsThemAndTheAlerts) {
  if (!is_installed("promtool")) GTEST_SKIP() << "promtool is not on PATH";
  play_a_preemption();
  EXPECT_EQ(server().get(workloads + "/none").status, 404);
  const Exit metrics = run({"promtool", "check", "metrics"}, {.input = whole_scrape()});
  EXPECT_TRUE(metrics.ok()) << metrics;
  const Exit rules = run({"promtool", "check", "rules", source_path("deploy/alerts.yaml")});
  EXPECT_TRUE(rules.ok()) << rules;
  const Exit cases =
      run({"promtool", "test", "rules", source_path("tests/install/alerts_test.yaml")});
  EXPECT_THAT(cases.out, HasSubstr("SUCCESS")) << cases;
}

}  // namespace
}  // namespace sluice::test
