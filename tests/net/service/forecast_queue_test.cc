#include "tests/net/service/fixture.h"

namespace sluice::test {
namespace {

class ForecastQueue : public ServiceTest {
 protected:
  Answer<Explanation> explain(std::string_view name) {
    Answer<Explanation> answer;
    session->call(api::Explain{unit_key(name)}, answer);
    return answer;
  }
};

TEST_F(ForecastQueue, NothingIsShownBeforeItIsDurable) {
  executor.hold(Lane::Commit);
  submit(create(unit("a").cpu(9)));
  const auto told = run(explain("a"));
  EXPECT_FALSE(told.came());
  executor.hold(Lane::Commit, false);
  EXPECT_EQ(run(told).value().reason, "ExceedsMaxQuota");
}

TEST_F(ForecastQueue, ASlowOneHoldsUpNoAdmissionAndTheLineIsBounded) {
  commit(create(unit("a").cpu(9)));
  executor.hold(Lane::Forecast);
  std::vector<Answer<Explanation>> answers;
  while (answers.empty() || !run(answers.back()).came()) answers.push_back(explain("a"));
  EXPECT_EQ(answers.size(), 34);
  EXPECT_EQ(answers.back().code(), Code::Unavailable);

  commit(create(unit("b").cpu(1)));
  EXPECT_EQ(phase("b"), Phase::Admitted);
  executor.hold(Lane::Forecast, false);
  executor.run_until_idle();
  EXPECT_LT(answers[0].value().revision, answers[32].value().revision);
}

TEST_F(ForecastQueue, AnIdentityThatIsLimitedToANamespaceHearsOfNoOther) {
  commit(create(unit("running").cpu(4)));
  commit({{upsert(local_queue("q", "q").in_namespace("team")),
           create(unit("mine").in_namespace("team").cpu(1))}});
  service::Identities identities;
  identities.add_token("token", {"member", service::Role::Reader, {"team"}});
  service->set_identities(identities);
  session.emplace(*service, service::SessionOptions{.credentials = {{{.tls = true}, "token"}}});

  Answer<Explanation> own;
  session->call(api::Explain{unit_key("mine", "team")}, own);
  EXPECT_EQ(run(own).value().flavors.front().holders.front().name, "");
  EXPECT_EQ(run(explain("running")).code(), Code::Forbidden);
  Answer<Estimates> starts;
  session->call(api::Estimate{local_queue_key("q")}, starts);
  EXPECT_EQ(run(starts).code(), Code::Forbidden);
  Answer<Consequences> foreign;
  session->call(api::WhatIf{.files = {{unit("running")}}}, foreign);
  EXPECT_EQ(run(foreign).code(), Code::Forbidden);
  Answer<Consequences> quota;
  session->call(api::WhatIf{.files = {{cluster_queue("q").cpu(5)}}}, quota);
  EXPECT_EQ(run(quota).value().units.front().unit.name, "mine");
}

TEST_F(ForecastQueue, ADrainAnswersTheOneUnderWayAndRefusesTheRest) {
  commit(create(unit("a").cpu(9)));
  const auto first = explain("a");
  const auto second = explain("a");
  service->drain();
  executor.run_until_idle();
  EXPECT_TRUE(first.ok());
  EXPECT_EQ(second.code(), Code::Unavailable);
  EXPECT_TRUE(stopped.ok());
}

}  // namespace
}  // namespace sluice::test
