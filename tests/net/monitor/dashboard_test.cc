#include <gmock/gmock.h>

#include <map>
#include <nlohmann/json.hpp>
#include <regex>
#include <set>

#include "tests/support/command_line.h"
#include "tests/support/kube_api.h"

namespace sluice::test {
namespace {

using nlohmann::json;
using Names = std::set<std::string>;

Names matches_in(const std::string& text, const std::string& pattern) {
  const std::regex expression(pattern);
  return {std::sregex_token_iterator(text.begin(), text.end(), expression, 1), {}};
}

// Each query of a panel or a variable, with its legend.
std::vector<std::pair<std::string, std::string>> dashboard_queries() {
  const json dashboard = json::parse(read_file(source_path("deploy/dashboard.json")));
  std::vector<std::pair<std::string, std::string>> queries;
  for (const json& panel : dashboard.at("panels")) {
    if (panel.at("type") == "row") continue;
    for (const json& target : panel.at("targets")) {
      queries.emplace_back(target.at("expr"), target.value("legendFormat", ""));
    }
  }
  const std::regex label_values(R"(label_values\((.*), (\w+)\))");
  for (const json& variable : dashboard.at("templating").at("list")) {
    if (variable.at("type") != "query") continue;
    queries.emplace_back(std::regex_replace(variable.at("query").get<std::string>(), label_values,
                                            "sum by ($2) ($1)"),
                         "");
  }
  return queries;
}

// The labels of each series that a server has once a little of everything has happened, with what
// Prometheus adds.
std::map<std::string, Names> served_series() {
  const TemporaryDirectory backups;
  KubeServer server({"--backup-to", backups.path()});
  server.create_queue(4);
  for (const char* step : {"submit a --queue q --request cpu=1", "evict a", "finish missing"}) {
    server.sluice(words(step));
  }
  server.post(workloads, "{metadata: {name: b}, spec: {queueName: missing, podSets: [{}]}}");
  std::string text;
  eventually("the slowest figures are there", [&] {
    text = server.get("/metrics").message.body;
    return has(text, "\nsluice_store_bytes ") && has(text, "\nsluice_backup_age_seconds ") &&
           has(text, "\nkueue_cluster_queue_resource_reservation{");
  });
  std::map<std::string, Names> series{{"up", {"job", "instance"}}};
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with('#')) continue;
    Names& labels = series[line.substr(0, line.find_first_of("{ "))];
    labels = matches_in(line, R"((\w+)=")");
    labels.insert({"job", "instance"});
  }
  return series;
}

TEST(Dashboard, NamesOnlyMetricsAndLabelsThatExist) {
  const std::map<std::string, Names> served = served_series();
  const auto queries = dashboard_queries();
  ASSERT_GT(queries.size(), 20);
  const std::regex selector(R"((\w+)\{([^}]*)\})");
  for (const auto& [query, legend] : queries) {
    SCOPED_TRACE(query);
    Names grouped = matches_in(legend, R"(\{\{(\w+)\}\})");
    for (const std::string& list : matches_in(query, R"(by \(([^)]*)\))")) {
      grouped.merge(matches_in(list, R"((\w+))"));
    }
    Names metrics = matches_in(query, R"(((?:sluice|kueue|process)_\w+))");
    std::map<std::string, Names> used;
    for (const std::string& metric : metrics) used[metric] = grouped;
    for (std::sregex_iterator at(query.begin(), query.end(), selector), end; at != end; ++at) {
      used[at->str(1)].merge(matches_in(at->str(2), R"((\w+)[=!][=~]?")"));
    }
    EXPECT_FALSE(used.empty());
    for (const auto& [metric, labels] : used) {
      ASSERT_TRUE(served.contains(metric)) << metric;
      EXPECT_THAT(labels, testing::IsSubsetOf(served.at(metric))) << metric;
    }
  }
}

TEST(Dashboard, PromtoolAcceptsItsQueries) {
  if (!is_installed("promtool")) GTEST_SKIP() << "promtool is not on PATH";
  const std::regex interval(R"(\$__rate_interval)");
  json rules;
  for (const auto& [query, legend] : dashboard_queries()) {
    rules.push_back({{"record", "query" + std::to_string(rules.size())},
                     {"expr", std::regex_replace(query, interval, "5m")}});
  }
  const json group{{"name", "dashboard"}, {"rules", rules}};
  const TemporaryDirectory directory;
  const Exit checked =
      run({"promtool", "check", "rules",
           directory.write("rules.json", json{{"groups", json::array({group})}}.dump())});
  EXPECT_TRUE(checked.ok()) << checked;
}

}  // namespace
}  // namespace sluice::test
