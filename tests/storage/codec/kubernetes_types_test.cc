#include "storage/codec/json/kubernetes_types.h"

#include <gmock/gmock.h>

#include "tests/storage/codec/samples.h"

namespace sluice::test {
namespace {

using codec::check_kubernetes_type;
using codec::UnknownFields;

std::string judged(std::string_view type, std::string_view text, UnknownFields mode) {
  const Result<> result =
      judge_faults(check_kubernetes_type(type, json(text)).faults, mode, nullptr);
  return result ? "passes" : to_string(result.error());
}

TEST(KubernetesTypes, AWrongTypeIsRefusedWithItsPath) {
  const std::vector<std::pair<const char*, const char*>> cases = {
      {R"({"containers":[{"command":"sleep 1"}]})",
       R"(containers[0].command: must be a list, not the string "sleep 1")"},
      {R"({"containers":[{"args":["a",1]}]})", "containers[0].args[1]: must be a string"},
      {R"({"containers":[{"env":{"A":"b"}}]})", "containers[0].env: must be a list"},
      {R"({"containers":[{"ports":[80]}]})", "containers[0].ports[0]: must be an object"},
      {R"({"hostNetwork":"true"})", "hostNetwork: must be true or false"},
      {R"({"priority":"1"})", "priority: must be a whole number"},
      {R"({"priority":1.5})", "priority: must be a whole number"},
      {R"({"priority":2147483648})", "priority: must be from -2147483648 to 2147483647"},
      {R"({"activeDeadlineSeconds":9223372036854775808})",
       "activeDeadlineSeconds: must be a whole"},
      {R"({"nodeSelector":{"a.b/c":true}})", "nodeSelector[a.b/c]: must be a string"},
      {R"({"overhead":{"cpu":""}})", "overhead[cpu]: must be a quantity"},
      {R"({"overhead":{"cpu":"1e-999999999"}})", "overhead[cpu]: must be a quantity"},
      {R"({"volumes":[{"emptyDir":{"sizeLimit":"10GB"}}]})",
       "volumes[0].emptyDir.sizeLimit: must be a quantity"},
      {R"({"containers":[{"livenessProbe":{"tcpSocket":{"port":[]}}}]})",
       "containers[0].livenessProbe.tcpSocket.port: must be a whole number or a string"},
      {R"({"volumes":[{"ephemeral":{"volumeClaimTemplate":{"metadata":)"
       R"({"creationTimestamp":"2030-01-31t12:00:00z"}}}}]})",
       "volumes[0].ephemeral.volumeClaimTemplate.metadata.creationTimestamp: must be a time"},
  };
  for (const auto& [spec, expected] : cases) {
    EXPECT_THAT(judged("PodSpec", spec, UnknownFields::Ignore), testing::StartsWith(expected));
  }
}

TEST(KubernetesTypes, NothingIsRequiredAndWhatIsRightStaysAsItIs) {
  for (const char* text : {"null", "{}", R"({"spec":{"containers":null,"volumes":[null,{}]}})",
                           R"({"metadata":{"creationTimestamp":"2030-01-31T12:00:00.5+01:00",
         "managedFields":[{"fieldsV1":{"f:x":[1]}}]},"spec":{"priority":-2147483648,
         "overhead":{"a":1.5,"b":"1E","c":"2e3"},"containers":[{"livenessProbe":{
         "tcpSocket":{"port":"web"},"httpGet":{"port":80}}}]}})"}) {
    const codec::TypeCheck check = check_kubernetes_type("Pod", json(text));
    EXPECT_TRUE(check.faults.empty() && !check.changed) << text;
  }
}

TEST(KubernetesTypes, UnknownFieldsAreAllNamedAndPruned) {
  const codec::TypeCheck check = check_kubernetes_type(
      "CronJob", json(R"({"x":1,"spec":{"Suspend":7,"schedule":"@daily","y":{"z":1}}})"),
      {.path = "items[0]"});
  EXPECT_EQ(to_string(check.pruned), R"({"spec":{"schedule":"@daily"}})");
  std::vector<std::string> warnings;
  EXPECT_TRUE(judge_faults(check.faults, UnknownFields::Ignore, &warnings));
  EXPECT_TRUE(judge_faults(check.faults, UnknownFields::Warn, &warnings));
  EXPECT_THAT(warnings, testing::ElementsAre(R"(unknown field "items[0].x")",
                                             R"(unknown field "items[0].spec.Suspend")",
                                             R"(unknown field "items[0].spec.y")"));
  EXPECT_EQ(outcome_of(judge_faults(check.faults, UnknownFields::Refuse, nullptr)),
            "items[0].x: unknown field; items[0].spec.Suspend: unknown field; "
            "items[0].spec.y: unknown field");
}

TEST(KubernetesTypes, AnUnknownFieldThatMayHoldRequestsIsRefusedInEveryMode) {
  const std::vector<std::tuple<const char*, const char*, const char*>> cases = {
      {"Container", R"({"resources":{"request":{"cpu":64}}})", "resources.request"},
      {"Container", R"({"resources":{"wants":{"widgets":1}}})", "resources.wants"},
      {"Container", R"({"resource":{}})", "resource"},
      {"Container", R"({"Resources":{}})", "Resources"},
      {"Container", R"({"requests":{"widgets":1}})", "requests"},
      {"Container", R"({"res":{"req":{"nvidia.com/gpu":8}}})", "res"},
      {"Container", R"({"gpus":8})", "gpus"},
      {"Container", R"({"restartPolcy":"Always"})", "restartPolcy"},
      {"Container", R"({"env":[{"name":"A","resources":{}}]})", "env[0].resources"},
      {"PodSpec", R"({"container":[]})", "container"},
      {"PodSpec", R"({"init_containers":[]})", "init_containers"},
      {"PodSpec", R"({"sidecars":[{"resources":{"limits":{"widgets":1}}}]})", "sidecars"},
      {"PodTemplateSpec", R"({"sepc":{}})", "sepc"},
      {"PodTemplateSpec", R"({"containers":[]})", "containers"},
      {"JobSpec", R"({"paralellism":8})", "paralellism"},
  };
  for (const auto& [type, text, path] : cases) {
    EXPECT_EQ(judged(type, text, UnknownFields::Ignore),
              std::string(path) + ": unknown field, and what it asks for would not be charged");
  }
  for (const char* text : {R"({"imagePullPolcy":"Always"})", R"({"future":{"runAsUser":1000}})",
                           R"({"labels":{"example.com/team":"a"}})"}) {
    EXPECT_EQ(judged("Container", text, UnknownFields::Warn), "passes") << text;
  }
}

TEST(KubernetesTypes, AMisspeltSidecarPolicyIsRefused) {
  EXPECT_EQ(judged("Container", R"({"restartPolicy":"always"})", UnknownFields::Ignore),
            R"(restartPolicy: must be Always, OnFailure or Never, not the string "always")");
  EXPECT_EQ(judged("Container", R"({"restartPolicy":"Always"})", UnknownFields::Refuse), "passes");
}

TEST(KubernetesTypes, ManyHarmlessFieldsDoNotHideAHarmfulOne) {
  codec::Json container;
  for (std::size_t i = 0; i < 2 * codec::field_faults_max; ++i) {
    container.set("x" + std::to_string(i), {});
  }
  container.set("resource", {}).set("image", codec::Json::integer(1));
  EXPECT_THAT(judged("Container", to_string(container), UnknownFields::Warn),
              testing::MatchesRegex("image: must be a string.*; resource: unknown field.*"));
}

TEST(KubernetesTypes, ScalarsAreSpeltAsTheirTypesNeed) {
  EXPECT_EQ(to_string(check_kubernetes_type("PodSpec", json(R"({"priority":1e5})")).pruned),
            R"({"priority":100000})");
  const codec::TypeCheck check = check_kubernetes_type(
      "PodSpec", json(R"({"hostname":7,"hostIPC":"yes","hostPID":"true","priority":"1"})"),
      {.lenient_scalars = true});
  EXPECT_EQ(to_string(check.pruned), R"({"hostname":"7","hostIPC":true})");
  EXPECT_EQ(check.faults.wrong_types.size(), 2);
}

}  // namespace
}  // namespace sluice::test
