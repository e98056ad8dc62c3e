#include <gtest/gtest.h>

#include "engine/quota/requests.h"
#include "tests/support/builders.h"

namespace sluice {
namespace {

using namespace std::chrono_literals;

Decimals decimals(std::initializer_list<std::pair<const char*, const char*>> entries) {
  Decimals list;
  for (const auto& [name, text] : entries) add_to(list, name, Quantity{text}.value());
  return list;
}

ResourceBlock cpu_block(const char* cores) { return {decimals({{"cpu", cores}})}; }

TEST(Requests, ALimitStandsInForAMissingRequest) {
  PodResources pod{
      .containers = {{decimals({{"cpu", "1"}}), decimals({{"cpu", "4"}, {"gpu", "2"}})},
                     cpu_block("500m")}};
  EXPECT_EQ(pod_requests(pod), decimals({{"cpu", "1.5"}, {"gpu", "2"}}));
  EXPECT_FALSE(has_request_above_limit(pod));
  pod.init_containers.push_back({{decimals({{"cpu", "2"}}), decimals({{"cpu", "1"}})}});
  EXPECT_TRUE(has_request_above_limit(pod));
}

TEST(Requests, AnInitContainerRunsBesideTheSidecarsBeforeIt) {
  PodResources pod{
      .containers = {cpu_block("1")},
      .init_containers = {{cpu_block("2"), true}, {cpu_block("10")}, {cpu_block("4"), true}}};
  EXPECT_EQ(pod_requests(pod), decimals({{"cpu", "12"}}));
  pod.containers.push_back(cpu_block("6"));
  EXPECT_EQ(pod_requests(pod), decimals({{"cpu", "13"}}));
}

TEST(Requests, ThePodLevelReplacesCpuAndMemoryAndOverheadComesLast) {
  const PodResources pod{
      .containers = {{decimals({{"cpu", "8"}, {"gpu", "1"}})}},
      .pod_level = {decimals({{"cpu", "2"}, {"gpu", "5"}}), decimals({{"memory", "1Gi"}})},
      .overhead = decimals({{"cpu", "250m"}})};
  EXPECT_EQ(pod_requests(pod), decimals({{"cpu", "2250m"}, {"gpu", "1"}, {"memory", "1Gi"}}));
}

TEST(Requests, AreExcludedThenTransformedThenRoundedOnce) {
  const ResourceSettings settings{
      .exclude_resource_prefixes = {"example.com/"},
      .transformations = {
          {"cpu", TransformStrategy::Retain, "", {{"credits", {"0.3"}}, {"rebate", {"-1"}}}},
          {"example.com/toy", TransformStrategy::Retain, "", {{"credits", {"100"}}}},
          {"slice", TransformStrategy::Replace, "gpu", {{"credits", {"0.1"}}}}}};
  EXPECT_EQ(per_pod_amounts(
                decimals({{"cpu", "1"}, {"example.com/toy", "1"}, {"gpu", "2"}, {"slice", "8"}}),
                settings),
            (Amounts{{"cpu", 1000}, {"credits", 2}, {"gpu", 2}, {"rebate", 0}}));
}

TEST(Requests, TotalsRoundForEachPodSaturateAndKeepSpotApart) {
  const Object unit = test::unit("a")
                          .pod_set("w")
                          .request("gpu", "0.5")
                          .request("memory", "4Ei")
                          .pods(3)
                          .pod_set("s")
                          .cpu(2)
                          .pods(4)
                          .spot()
                          .object();
  const RequestTotals totals = total_requests(unit.spec_as<UnitSpec>());
  EXPECT_EQ(totals.charged, (Amounts{{"gpu", 3}, {"memory", unlimited}}));
  EXPECT_EQ(totals.spot, (Amounts{{"cpu", 8000}}));
}

TEST(Unit, PhaseReasonAndWaitFollowItsLife) {
  Object unit = test::unit("a").object();
  auto& status = unit.edit_status<UnitStatus>();
  const auto set = [&](std::string_view type, Truth truth, const char* reason, Duration at) {
    set_condition(status.conditions, {type, truth, reason, "", Timestamp(at)});
  };
  const auto summary = [&] {
    const Condition* why = explaining_condition(unit.spec_as<UnitSpec>(), status);
    return std::string(to_string(phase_of(unit))) + " " +
           (why == nullptr ? "-" : why->reason.str()) + " " +
           format_age(time_waited(unit, Timestamp(99s)));
  };
  EXPECT_EQ(summary(), "pending - 99s");
  set(condition::quota_reserved, Truth::False, "WaitingForQuota", 1s);
  EXPECT_EQ(summary(), "pending WaitingForQuota 99s");
  status.admission = Admission{"q"};
  set(condition::admitted, Truth::False, "UnsatisfiedAdmissionChecks", 2s);
  EXPECT_EQ(summary(), "reserved UnsatisfiedAdmissionChecks 99s");
  set(condition::admitted, Truth::True, "Admitted", 3s);
  EXPECT_EQ(summary(), "admitted Admitted 3s");
  unit.edit_spec<UnitSpec>().active = false;
  set(condition::evicted, Truth::True, "Deactivated", 4s);
  EXPECT_EQ(summary(), "evicting Deactivated 3s");
  status.admission = {};
  set(condition::admitted, Truth::False, "NoReservation", 5s);
  EXPECT_EQ(summary(), "inactive Deactivated 99s");
  set(condition::finished, Truth::True, "Failed", 6s);
  EXPECT_EQ(summary(), "finished Failed 6s");
}

}  // namespace
}  // namespace sluice
