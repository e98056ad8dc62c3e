#include "net/kube/patch/patch.h"

#include <gmock/gmock.h>

#include "net/kube/patch/openapi.h"
#include "net/kube/patch/protobuf.h"

namespace sluice::kube {
namespace {

using codec::Json;
using namespace std::string_literals;

struct PatchCase {
  std::string document;
  std::string patch;
  std::string expected;  // The document, or a part of the error.
};

std::string text_of(const Result<Json>& result) {
  return result ? to_string(*result) : result.error().message;
}

void check_patches(Result<Json> (*patch)(Json, const Json&), const std::vector<PatchCase>& cases) {
  for (const PatchCase& each : cases) {
    const Result<Json> result =
        patch(codec::parse_json(each.document).value(), codec::parse_json(each.patch).value());
    EXPECT_THAT(text_of(result), testing::HasSubstr(each.expected)) << each.patch.substr(0, 200);
  }
}

std::string repeated(int times, const std::string& before, const std::string& after) {
  std::string text;
  for (int i = 0; i < times; ++i) {
    text.append(i > 0 ? "," : "").append(before).append(std::to_string(i)).append(after);
  }
  return text;
}

TEST(MergePatch, MergesObjectsAndReplacesTheRest) {
  check_patches(
      merge_patch,
      {
          {R"({"a":{"b":1,"c":2},"l":[1,2]})", R"({"a":{"b":null,"d":{"e":null}},"l":[3]})",
           R"({"a":{"c":2,"d":{}},"l":[3]})"},
          {R"({"a":1})", R"({"a":{"$patch":"delete"},"b":null})", R"({"a":{"$patch":"delete"}})"},
          {"{" + repeated(50, "\"", "\":1") + "}",
           "{" + repeated(49, "\"", "\":null") + ",\"x\":2}", R"({"49":1,"x":2})"},
          {"{}", "[]", "the patch must be an object, not a list"},
      });
}

TEST(StrategicPatch, MergesFinalizersAndOwnersByElement) {
  const std::string stored =
      R"({"metadata":{"finalizers":["a","b"],"ownerReferences":[{"uid":"1"},{"uid":"2"}]}})";
  check_patches(
      strategic_patch,
      {
          {stored, R"({"metadata":{"finalizers":["c"]}})", R"("finalizers":["a","b","c"])"},
          {stored, R"({"metadata":{"$deleteFromPrimitiveList/finalizers":["a"],"finalizers":["c"],
                   "$setElementOrder/finalizers":["c","b"]}})",
           R"({"finalizers":["c","b"],"own)"},
          {stored, R"({"metadata":{"finalizers":null,"ownerReferences":
                   [{"uid":"1","$patch":"delete"},{"uid":"2","name":"n"}]}})",
           R"({"metadata":{"ownerReferences":[{"uid":"2","name":"n"}]}})"},
          {R"({"s":{"a":1}})", R"({"s":{"$patch":"replace","b":2}})", R"({"s":{"b":2}})"},
      });
}

TEST(JsonPatch, RunsItsOperationsInOrderOrNone) {
  const std::string stored = R"({"a/b":{"~":1},"l":[1,2],"n":3})";
  check_patches(
      json_patch,
      {
          {stored, R"([{"op":"test","path":"/a~1b/~0","value":1.0},{"op":"remove","path":"/a~1b"},
                   {"op":"add","path":"/l/1","value":5},{"op":"add","path":"/l/-","value":6},
                   {"op":"move","from":"/l/0","path":"/m"},{"op":"copy","from":"/l","path":"/l/0"},
                   {"op":"replace","path":"/n","value":null}])",
           R"({"l":[[5,2,6],5,2,6],"n":null,"m":1})"},
          {stored, R"([{"op":"test","path":"/n","value":4}])",
           "operation 0 of the patch, at \"/n\": the test does not hold"},
          {stored, R"([{"op":"add","path":"/n/x","value":1}])", "no such place"},
          {stored, R"([{"op":"remove","path":"/n/x"}])", "no such place"},
          {stored, R"([{"op":"add","path":"/l/01","value":1}])", "no such place"},
          {stored, R"([{"op":"replace","path":"/l/2","value":1}])", "no such place"},
          {stored, R"([{"op":"move","from":"/l","path":"/l/0"}])", "into itself"},
          {stored, R"([{"op":"add","path":"n","value":1}])", "must be a JSON pointer"},
          {stored, R"([{"op":"add","path":"/n"}])", "needs a value"},
          {stored, "[" + repeated(60, R"({"op":"copy","from":"","path":"/)", "\"}") + "]",
           "copies or shifts too much"},
          {"{}", "[" + repeated(70, R"({"op":"copy","from":"","path":"/a","i":)", "}") + "]",
           "nests more than 64 deep"},
      });
}

std::string proto_field(int number, const std::string& bytes) {
  return std::string{static_cast<char>(number << 3 | 2), static_cast<char>(bytes.size())} + bytes;
}

std::string proto_body(const std::string& version, const std::string& kind,
                       const std::string& object) {
  return "k8s\0"s + proto_field(1, proto_field(1, version) + proto_field(2, kind)) +
         proto_field(2, object) + proto_field(3, "");
}

TEST(Protobuf, BecomesTheJsonThatMeansTheSame) {
  const std::string metadata =
      proto_field(1, proto_field(1, "a") + proto_field(2, "") + proto_field(8, "") +
                         proto_field(11, proto_field(1, "k")) + proto_field(14, "f"));
  const std::string time = "\x08\x3c\x10\xe8\x07";  // 60 s and 1000 ns.
  const std::vector<std::pair<std::string, const char*>> cases = {
      {proto_body("v1", "Namespace", metadata),
       R"({"metadata":{"name":"a","finalizers":["f"],"labels":{"k":""}},"apiVersion":"v1",)"},
      {proto_body("s/v1", "PriorityClass", "\x10" + std::string(9, '\xff') + "\x01\x78\x01"),
       R"({"value":-1,"api)"},
      {proto_body("c/v1", "Lease", proto_field(2, proto_field(4, time))),
       R"({"spec":{"renewTime":"1970-01-01T00:01:00.000001Z"})"},
      {proto_body("events.k8s.io/v1", "Event", proto_field(10, "hi")), R"({"note":"hi")"},
      {proto_body("v1", "Event", proto_field(4, "hi")), R"({"message":"hi")"},
      {proto_body("v1", "DeleteOptions", proto_field(5, "All")), R"({"dryRun":["All"])"},
      {proto_body("v1", "Event", proto_field(4, "\xff")), "message is not UTF-8"},
      {proto_body("v1", "Event", "\x20\x01"), "message has the wrong type"},
      {proto_body("v1", "Event", "\x22\x7f"), "cut short"},
      {proto_body("v1", "Pod", ""), "cannot be sent as protobuf"},
      {"{}", "prefix is missing"},
  };
  for (const auto& [body, expected] : cases) {
    EXPECT_THAT(text_of(protobuf_to_json(body)), testing::HasSubstr(expected));
  }
}

void expect_every_field_explained(const Json& schema) {
  for (const Json::Member& field : schema["properties"].members()) {
    EXPECT_TRUE(field.name == "status" || field.value["description"].text().size() > 5)
        << field.name;
    expect_every_field_explained(field.value["items"].is_null() ? field.value
                                                                : field.value["items"]);
  }
}

TEST(OpenApi, ExplainsEveryFieldAndHowListsMerge) {
  for (const KindInfo& kind : all_kinds()) expect_every_field_explained(openapi_schema(kind.kind));
  const Json unit = openapi_schema(Kind::Unit);
  EXPECT_EQ(to_string(unit["x-kubernetes-group-version-kind"]),
            R"([{"group":"kueue.x-k8s.io","version":"v1beta2","kind":"Workload"}])");
  const Json& status = unit["properties"]["status"]["properties"];
  EXPECT_EQ(to_string(status["conditions"]["x-kubernetes-list-map-keys"]), R"(["type"])");
  EXPECT_TRUE(status["reservedAt"].is_null());
}

}  // namespace
}  // namespace sluice::kube
