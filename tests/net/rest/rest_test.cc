// The workers' routes. tests/python has them under load, with TLS and in a group.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <fstream>
#include <sstream>

#include "tests/support/command_line.h"
#include "tests/support/connected.h"
#include "tests/support/secure_server.h"

namespace sluice::test {
namespace {

using testing::HasSubstr;

const std::string base = "/sluice/v1/namespaces/default/";

class Rest : public testing::Test {
 protected:
  Rest() { server.create_queue(4); }

  Answer post(const std::string& path, const std::string& body, const std::string& key = "") const {
    return server.exchange(http::format_request(
        "POST", base + path, key.empty() ? "" : "Idempotency-Key: " + key + "\r\n",
        to_string(yaml(body))));
  }
  Answer get(const std::string& path) const { return server.get(base + path); }
  Answer submit(const std::string& units, const std::string& key = "") const {
    return post("localqueues/q/workloads", "units: [" + units + "]", key);
  }
  Answer claim(const std::string& body = "{}", const std::string& key = "") const {
    return post("localqueues/q/claims", body, key);
  }

  KubeServer server{{"--listen", "127.0.0.1:0"}};
};

TEST_F(Rest, AUnitGoesFromSubmitToResult) {
  EXPECT_EQ(submit("{name: a, payload: aGk=, requests: {cpu: 1}, backoff: 0s}").status, 200);
  Answer taken = claim("{holder: me}");
  EXPECT_EQ(taken["units.0.payload"], "aGk=");
  const std::string first = "epoch: " + taken["units.0.epoch"];
  EXPECT_EQ(post("workloads/a/renew", first)["phase"], "admitted");
  EXPECT_EQ(post("workloads/a/fail", first + "\nmessage: no disk")["units.0.failedAttempts"], "1");
  EXPECT_EQ(post("workloads/a/renew", first).status, 409);
  EXPECT_EQ(get("workloads/a/result").status, 409);

  const std::string second = "epoch: " + claim("{wait: 1m}")["units.0.epoch"];
  ASSERT_TRUE(server.sluice({"evict", "a"}).ok());
  EXPECT_EQ(post("workloads/a/renew", second)["phase"], "evicting");
  EXPECT_EQ(post("workloads/a/release", second).status, 200);

  const std::string third = "epoch: " + claim("{wait: 1m}")["units.0.epoch"];
  EXPECT_EQ(post("workloads/a/finish", second).status, 409);
  EXPECT_EQ(post("workloads/a/finish", third + "\nresult: AP8=")["units.0.outcome"], "succeeded");
  server.restart();
  EXPECT_EQ(get("workloads/a/result").message.body, std::string("\0\xff", 2));
  EXPECT_EQ(get("workloads/a?wait=1m")["errors.0.holder"], "me");
  EXPECT_EQ(get("workloads?outcome=succeeded")["units.0.name"], "a");
  EXPECT_EQ(get("workloads?outcome=failed")["units"], "[]");
}

TEST_F(Rest, AClaimWaitsAndThenTakesUpToItsMaximum) {
  EXPECT_EQ(claim("{wait: 1ms}")["units"], "[]");
  const auto request = http::format_request("POST", base + "localqueues/q/claims", "",
                                            R"({"max": 2, "wait": "1m"})");
  must(server.connect()->send(request));  // This one hangs up, and must take nothing with it.
  const auto waiting = server.connect();
  must(waiting->send(request));
  EXPECT_EQ(get("workloads").status, 200);
  submit("{name: a}, {name: b, priority: 1}, {name: c}");
  const codec::Json taken = must(codec::parse_json(must(waiting->receive()).body));
  EXPECT_EQ(at(taken, "units.0.name") + at(taken, "units.1.name"), "ba");
  EXPECT_EQ(claim("{max: 9}")["units.0.name"], "c");
}

TEST_F(Rest, AMissingQueueIsChargedToTheOperationThatNamesIt) {
  EXPECT_EQ(post("localqueues/lost/workloads", "units: [{}, {}]")["details.operation"], "0");
  const std::string steps =
      "operations: [{queue: q, submit: {}}, {queue: lost, submit: {}}, {queue: q, submit: {}}]";
  EXPECT_EQ(post("transactions", steps)["details.operation"], "1");
  EXPECT_EQ(post("transactions", steps + "\nclaim: {queue: q}")["details.operation"], "1");
}

TEST_F(Rest, ATransactionIsAllOrNothing) {
  submit("{name: a}, {name: b}");
  const std::string steps =
      fmt::format("{{name: a, finish: {{epoch: {}}}}}, {{queue: q, submit: {{name: c}}}}",
                  claim()["units.0.epoch"]);
  const Answer refused =
      post("transactions", "operations: [" + steps + ", {name: x, delete: true}]");
  EXPECT_EQ(refused.status, 404);
  EXPECT_EQ(refused["details.operation"], "2");
  EXPECT_EQ(get("workloads/c").status, 404);

  const Answer done = post("transactions", "{operations: [" + steps + "], claim: {queue: q}}");
  EXPECT_EQ(done["units.0.outcome"], "succeeded");
  EXPECT_EQ(done["units.2.name"], "b");
  EXPECT_NE(done["units.2.holder"], "null");
}

TEST_F(Rest, AKeyMakesARetryTakeEffectOnceAcrossARestart) {
  const std::string payload(4000, 'A');
  const std::string unit = "{payload: " + payload + "}";
  const Answer first = submit(unit, "one");
  submit("{name: other}");
  const Answer taken = claim("{wait: 1m}", "two");
  const std::string finish = "workloads/" + first["units.0.name"] + "/finish";
  const Answer finished = post(finish, "epoch: " + taken["units.0.epoch"], "three");
  EXPECT_EQ(taken["units.0.payload"], payload);
  for (const bool restarts : {false, true}) {
    if (restarts) server.restart();
    EXPECT_EQ(submit(unit, "one").message.body, first.message.body);
    EXPECT_EQ(claim("{wait: 59s}", "two").message.body, taken.message.body);
    EXPECT_EQ(post(finish, "epoch: " + taken["units.0.epoch"], "three").message.body,
              finished.message.body);
    EXPECT_THAT(submit("{name: z}", "one")["message"], HasSubstr("used for another request"));
  }
  EXPECT_EQ(get("workloads").body["units"].items().size(), 2);
  EXPECT_EQ(get("workloads/other")["holder"], "null");
}

TEST_F(Rest, BadBodiesAreRefusedByName) {
  const std::pair<Answer, std::string> cases[] = {
      {submit("{paylod: aGk=}"), "paylod"},
      {submit("{payload: '%%'}"), "payload"},
      {submit("{}, {payload: frame 7}"), "units[1].payload: must be base64"},
      {submit("{payload: frame 17}"), "units[0].payload: must be base64"},
      {post("workloads/a/finish", "result: ok"), "result: must be base64"},
      {post("transactions", "operations: [{name: a, finish: {result: ok}}]"),
       "operations[0].finish.result: must be base64"},
      {submit("{delay: soon}"), "delay"},
      {submit("{requests: {cpu: -1}}"), "requests"},
      {submit("{after: [nobody]}"), "nobody"},
      {submit("{}", std::string(256, 'k')), "Idempotency-Key"},
      {post("localqueues/q/workloads", "[]"), "JSON object"},
      {post("localqueues/nowhere/workloads", "units: [{}]"), "nowhere"},
      {claim("{max: 1001}"), "max"},
      {claim("{lease: 0s}"), "lease"},
      {claim("{wait: -1s}"), "wait"},
      {post("workloads/a/renew", "{}"), "epoch"},
      {post("transactions", "operations: [{name: a}]"), "one of finish"},
      {get("workloads/a?wait=soon"), "wait"},
      {get("transactions"), "POST"},
  };
  for (const auto& [answer, word] : cases) {
    EXPECT_EQ(answer.status / 100, 4) << word;
    EXPECT_THAT(answer["message"], HasSubstr(word));
  }
  EXPECT_EQ(get("workloads")["units"], "[]");
}

TEST_F(Rest, AParameterThatWouldBeIgnoredIsRefused) {
  submit("{name: a}");
  const std::pair<Answer, std::string> cases[] = {
      {get("workloads?outcom=failed"), "\"outcom\"; this route takes queue, phase, outcome"},
      {get("workloads?phase=admitted&phase=pending"), "phase must be given only once"},
      {server.get("/sluice/v1/workloads?phase=pending"), "phases"},
      {post("localqueues/q/claims?wait=1m", "{}"), "takes none"},
      {server.exchange(http::format_request("DELETE", base + "workloads/a?dryRun=All")), "dryRun"},
  };
  for (const auto& [answer, words] : cases) {
    EXPECT_EQ(answer.status, 400) << words;
    EXPECT_THAT(answer["message"], HasSubstr(words));
  }
  EXPECT_EQ(claim()["units.0.name"], "a");
  EXPECT_EQ(get("workloads?&queue=q&").status, 200);
  EXPECT_EQ(server.get("/sluice/v1/usage?namespace=a&namespace=b").status, 200);
}

TEST_F(Rest, ABodyMayBeAFileFromWindows) {
  const Answer answer =
      server.exchange(http::format_request("POST", base + "localqueues/q/workloads", "",
                                           "\xEF\xBB\xBF{\r\n\"units\": [{\"name\": \"a\"}]}\r\n"));
  EXPECT_EQ(answer["units.0.name"], "a");
}

TEST_F(Rest, Base64MayComeInLines) {
  EXPECT_EQ(submit(R"({name: a, payload: "aGVs\r\nbG8=\n", labels: {payload: x}})").status, 200);
  EXPECT_EQ(get("workloads/a")["payload"], "aGVsbG8=");
}

TEST_F(Rest, TheOpenApiDocumentDescribesWhatIsServed) {
  const codec::Json paths = server.get("/sluice/v1/openapi.json").body["paths"];
  const codec::Json claims = paths["/namespaces/{namespace}/localqueues/{name}/claims"]["post"];
  EXPECT_EQ(at(claims, "requestBody.content.application/json.schema.properties.max.type"),
            "integer");
  EXPECT_THAT(at(claims, "parameters"), HasSubstr("Idempotency-Key"));
  EXPECT_EQ(paths.members().size(), 20);
}

TEST_F(Rest, TheWrongProtocolOnAPortIsNamed) {
  const RawSocket socket(server.tcp_address());
  socket.send(http::format_request("GET", base + "workloads"));
  EXPECT_THAT(socket.receive_all(),
              HasSubstr("not HTTP; use the port of --http, " + server.http_address()));
  const Exit native = run(sluice_command({"get", "units", "--server", server.http_address()}));
  EXPECT_THAT(native.err, HasSubstr("speaks HTTP"));
}

std::string worker_in_curl() {
  std::ostringstream page;
  page << std::ifstream(source_path("docs/http.md")).rdbuf();
  const std::string rest = page.str().substr(page.str().find("#!/bin/bash"));
  return rest.substr(0, rest.find("```"));
}

TEST_F(Rest, TheManualsWorkerInCurlStopsTheChildrenOfAnEvictedCommand) {
  Process worker(
      {"bash", "-c", worker_in_curl(), "worker", server.socket(), "q", "sh", "-c",
       "(trap 'echo stopped >&2; exit' TERM; echo started >&2; sleep 100 & wait); true"});
  submit("{name: a}");
  worker.await_err("started");
  ASSERT_TRUE(server.sluice({"suspend", "a"}).ok());
  EXPECT_THAT(worker.await_err("stopped"), HasSubstr("stopped"));
  EXPECT_EQ(get("workloads/a?wait=1m&for=inactive")["phase"], "inactive");
}

TEST_F(Rest, TheManualsWorkerInCurlWorksOnTheSocket) {
  const std::string script = worker_in_curl();
  const Process worker({"bash", "-c", script, "worker", server.socket(), "q", "gzip", "-d"});
  submit(
      "{name: bad, payload: aGk=, maxAttempts: 1}, "
      "{name: good, payload: H4sIAAAAAAAAA8vIBACsKpPYAgAAAA==}");
  EXPECT_EQ(get("workloads/good?wait=1m")["result"], "aGk=") << worker.err();
  EXPECT_EQ(get("workloads/bad?wait=1m")["outcome"], "failed");

  server.restart();
  submit("{name: late, payload: H4sIAAAAAAAAA8vIBACsKpPYAgAAAA==}");
  EXPECT_EQ(get("workloads/late?wait=1m")["result"], "aGk=") << worker.err();

  const Exit lost = run({"bash", "-c", script, "worker", server.socket(), "typo", "cat"});
  EXPECT_FALSE(lost.ok());
  EXPECT_THAT(lost.err, HasSubstr("default/typo not found"));
}

TEST(WorkerRole, ClaimsAndReportsOnAnybodysUnitsAndDoesNothingElse) {
  const SecureServer server(identity("ana", "role: submitter") +
                            identity("farm", "role: worker, namespaces: [default]") +
                            identity("other", "role: worker, namespaces: [other]"));
  ASSERT_TRUE(server.sluice(words("create queue q --quota cpu=4")).ok());
  const auto post = [&](const char* name, const std::string& path, const std::string& body) {
    return server.https(token_of(name))->send("POST", base + path, body);
  };
  const std::string held =
      post("ana", "localqueues/q/workloads",
           "units: [{name: held, hold: {lease: 1h}}, {name: a}]")["units.0.epoch"];
  EXPECT_EQ(post("other", "localqueues/q/claims", "{}").status, 403);
  const std::string epoch = "epoch: " + post("farm", "localqueues/q/claims", "{}")["units.0.epoch"];
  EXPECT_EQ(post("other", "workloads/a/renew", epoch).status, 403);
  EXPECT_EQ(post("farm", "workloads/a/renew", epoch).status, 200);
  EXPECT_EQ(post("farm", "workloads/held/renew", "epoch: " + held).status, 403);

  client::Client farm = server.connect_as("farm");
  const Revision held_epoch = must(farm.get(unit_key("held")))->status_as<UnitStatus>().epoch;
  const std::vector<Operation> forbidden{create(unit("new")),
                                         upsert(unit("a").priority(9)),
                                         {unit_key("a"), op::Delete{}},
                                         {unit_key("a"), op::Evict{}},
                                         {unit_key("a"), op::Suspend{}},
                                         {unit_key("a"), op::Retry{}},
                                         {unit_key("a"), op::Finish{.force = true}},
                                         {unit_key("held"), op::Finish{}, {.epoch = held_epoch}},
                                         {local_queue_key("q"), op::Suspend{}}};
  for (const Operation& operation : forbidden) {
    EXPECT_EQ(code_of(farm.perform(operation)), Code::Forbidden) << operation.action.index();
  }
  EXPECT_EQ(post("farm", "workloads/a/finish", epoch)["units.0.owner"], "ana");
}

TEST(WorkerRole, AKeyIsOneIdentitysOwn) {
  const SecureServer server(identity("ana", "role: submitter") + identity("bo", "role: submitter"));
  ASSERT_TRUE(server.sluice(words("create queue q --quota cpu=4")).ok());
  for (const char* name : {"ana", "bo"}) {
    const std::string headers =
        fmt::format("Authorization: Bearer {}\r\nIdempotency-Key: same\r\n", token_of(name));
    const std::string request = http::format_request("POST", base + "localqueues/q/workloads",
                                                     headers, R"({"units": [{}]})");
    EXPECT_EQ(server.https("")->exchange(request)["units.0.owner"], name);
  }
}

}  // namespace
}  // namespace sluice::test
