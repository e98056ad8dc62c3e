#include <filesystem>

#include "tests/support/command_line.h"
#include "tests/support/kube_api.h"

namespace sluice::test {
namespace {

// On 5 January 2020, team-a ran four GPUs and 2 GiB for an hour and a half, from half past nine.
constexpr std::string_view past_hours =
    R"({"sluiceExport":1,"revision":"1"}
{"usage":{"hour":"2020-01-05T09:00:00Z","namespace":"team-a","queue":"gpus","admissions":2,)"
    R"("preemptions":1,"waited":"240000000","waitMax":"180000000","resources":{)"
    R"("memory":{"change":"2147483648","held":"3865470566400000000"},)"
    R"("nvidia.com/gpu":{"change":"4","held":"7200000000"}}}}
{"usage":{"hour":"2020-01-05T11:00:00Z","namespace":"team-a","queue":"gpus","admissions":0,)"
    R"("preemptions":0,"waited":"0","waitMax":"0","resources":{)"
    R"("memory":{"change":"-2147483648","held":"-7730941132800000000"},)"
    R"("nvidia.com/gpu":{"change":"-4","held":"-14400000000"}}}}
{"end":true}
)";

class UsageCommand : public testing::Test {
 protected:
  UsageCommand() {
    server_.kill();
    std::filesystem::remove_all(server_.data());
    const Exit imported = server_.sluice(words("store import -f - --data " + server_.data()),
                                         {.input = std::string(past_hours)});
    EXPECT_TRUE(imported.ok()) << imported;
    server_.start();
  }

  std::string out(const std::string& line) const {
    const Exit exit = server_.sluice(words(line));
    EXPECT_TRUE(exit.ok()) << line << '\n' << exit;
    return exit.out;
  }

  KubeServer server_;
  const std::string that_day_ = " --since 2020-01-05 --until 2020-01-06";
};

TEST_F(UsageCommand, ABackupCountsARunningUnitOnlyUpToItsLastChange) {
  server_.create_queue(4);
  server_.post(workloads, workload("name: a"));
  const std::string backup = server_.directory() / "backup";
  out("backup --to " + backup);
  const std::string first = out("store usage -o json --data " + backup);
  EXPECT_TRUE(has(first, "\"admissions\": 1"));
  const auto totals = [](const std::string& text) { return at(yaml(text), "totals"); };
  EXPECT_EQ(totals(out("store usage -o json --data " + backup)), totals(first));
}

TEST_F(UsageCommand, ItShowsTheSameAsATableCsvAndJsonAndOverHttp) {
  EXPECT_EQ(squeezed(out("usage" + that_day_)),
            "NAMESPACE QUEUE memory GiB-HOURS nvidia.com/gpu HOURS ADMISSIONS MEAN WAIT MAX WAIT "
            "PREEMPTIONS\nteam-a gpus 3.00 6.00 2 2m 3m 1\n");
  EXPECT_EQ(out("usage --by namespace -o csv" + that_day_),
            "since,until,namespace,admissions,wait_mean_seconds,wait_max_seconds,preemptions,"
            "\"memory_hours\",\"nvidia.com/gpu_hours\"\r\n"
            "2020-01-05T00:00:00Z,2020-01-06T00:00:00Z,\"team-a\",2,120.000,180.000,1,"
            "3221225472.000000,6.000000\r\n");
  const codec::Json json = codec::parse_json(out("usage -o json" + that_day_)).value();
  EXPECT_EQ(json["totals"], yaml(R"([{namespace: team-a, queue: gpus, admissions: 2, preemptions: 1,
      resourceHours: {memory: 3221225472, nvidia.com/gpu: 6},
      waitMeanSeconds: 120, waitMaxSeconds: 180}])"));
  EXPECT_EQ(server_.get("/sluice/v1/usage?since=2020-01-05&until=2020-01-06").body, json);
  EXPECT_EQ(server_.get("/sluice/v1/usage?since=2020-01-05&namespace=other")["totals"], "[]");
  EXPECT_EQ(out("usage -n other" + that_day_), "");
}

TEST_F(UsageCommand, TotalsOutliveTheUnitItsHistoryAndAKill) {
  out("create queue q --quota cpu=2");
  out("submit a --queue q --request cpu=2");
  out("delete a");
  server_.kill();
  const auto totals = [&](const std::string& command) {
    return codec::parse_json(out(command + " -o json")).value()["totals"];
  };
  const codec::Json offline = totals("store usage --data " + server_.data());
  EXPECT_EQ(at(offline, "0.admissions"), "1");
  EXPECT_GT(std::stod(at(offline, "0.resourceHours.cpu")), 0);
  out("store compact --keep-history 0 --data " + server_.data());
  server_.start();
  EXPECT_EQ(totals("usage"), offline);
}

TEST_F(UsageCommand, ABadRangeIsNamed) {
  const Exit exit = server_.sluice(words("usage --since 7"));
  EXPECT_TRUE(exit.code == 2 && has(exit.err, "such as 7d")) << exit;
  EXPECT_TRUE(has(server_.sluice(words("usage --since 1h --until 2d")).err, "until"));
  EXPECT_EQ(server_.get("/sluice/v1/usage?since=yesterday").status, 400);
  EXPECT_EQ(server_.get("/sluice/v1/usage?by=user").status, 400);
  EXPECT_EQ(server_.get("/sluice/v1/usage?since=1h&until=2d").status, 422);
}

}  // namespace
}  // namespace sluice::test
