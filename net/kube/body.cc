#include "net/kube/body.h"

#include <fmt/core.h>

#include "engine/model/syntax.h"
#include "net/kube/patch/protobuf.h"
#include "storage/codec/json/yaml.h"

namespace sluice::kube {
namespace {

using codec::Json;

// YAML is parsed a hundred times slower than JSON, on the loop.
constexpr std::size_t yaml_body_bytes_max = 512 * limits::kib;

struct BodyMedia {
  std::string_view name;
  BodyType type;

  bool suits(std::string_view method, const Resource& resource) const {
    const bool for_builtins =
        type == BodyType::StrategicPatch || (type == BodyType::Protobuf && method != "DELETE");
    return (method == "PATCH") == (type >= BodyType::MergePatch) &&
           !(for_builtins && resource.is_kueue());
  }
};

constexpr BodyMedia body_media[] = {
    {"application/json", BodyType::Json},
    {"application/yaml", BodyType::Yaml},
    {"application/vnd.kubernetes.protobuf", BodyType::Protobuf},
    {"application/merge-patch+json", BodyType::MergePatch},
    {"application/json-patch+json", BodyType::JsonPatch},
    {"application/strategic-merge-patch+json", BodyType::StrategicPatch},
    {"application/apply-patch+yaml", BodyType::ApplyPatch},
};

Result<Json> parse_yaml_body(std::string_view text) {
  const Result<std::vector<Json>> documents = read_documents(text);
  SLUICE_TRY(documents);
  if (documents->size() != 1) return fail(Code::Malformed, "the body must hold one document");
  return documents->front();
}

Result<bool> is_dry_run(std::string_view value) {
  if (value.empty() || value == "All") return !value.empty();
  return fail(Code::Malformed, "dryRun must be All, not " + quote(value));
}

Result<std::optional<std::string_view>> read_propagation(const Request& request, const Json& body) {
  const auto given = [&](std::string_view name) {
    return body[name].is_null() ? request.parameter(name) : body[name].text().view();
  };
  std::string_view policy = given("propagationPolicy");
  if (const std::string_view orphans = given("orphanDependents"); !orphans.empty()) {
    if (!policy.empty()) return invalid("propagationPolicy", "cannot go with orphanDependents");
    policy = lower_case(orphans) == "false" || orphans == "0" ? "Background" : "Orphan";
  }
  if (policy.empty()) return std::nullopt;
  if (policy == "Background") return "";
  if (policy == "Orphan") return orphan_finalizer;
  if (policy == "Foreground") return foreground_finalizer;
  return invalid("propagationPolicy",
                 "must be Foreground, Background or Orphan, not " + quote(policy));
}

}  // namespace

std::optional<BodyType> body_type(const http::Message& request, const Resource& resource) {
  std::string name = http::parse_media_type(request.header("content-type")).name;
  if (name.empty() || (request.method == "DELETE" && request.body.empty())) {
    name = "application/json";
  }
  for (const BodyMedia& media : body_media) {
    if (media.name == name && media.suits(request.method, resource)) return media.type;
  }
  return std::nullopt;
}

std::string accepted_body_types(std::string_view method, const Resource& resource) {
  std::string names;
  for (const BodyMedia& media : body_media) {
    if (media.suits(method, resource)) names.append(names.empty() ? "" : ", ").append(media.name);
  }
  return names;
}

Result<Json> read_body(const Request& request, BodyType type) {
  const std::string& text = request.message.body;
  if (type == BodyType::Protobuf) return protobuf_to_json(text);
  if (type == BodyType::Yaml || type == BodyType::ApplyPatch) return parse_yaml_body(text);
  return codec::parse_json(text);
}

// What clients send as YAML is nearly always JSON.
Result<std::vector<Json>> read_documents(std::string_view text) {
  if (Result<Json> json = codec::parse_json(text)) return std::vector{std::move(*json)};
  if (text.size() > yaml_body_bytes_max) {
    return fail(Code::TooLarge, fmt::format("a body above {} KiB must be valid JSON",
                                            yaml_body_bytes_max / limits::kib));
  }
  auto documents = codec::parse_yaml(text);
  SLUICE_TRY(documents);
  std::vector<Json> values;
  for (codec::Document& document : *documents) values.push_back(std::move(document.value));
  return values;
}

Result<Precondition> read_precondition(const Json& holder) {
  for (const std::string_view name : {"uid", "resourceVersion"}) {
    if (!holder[name].is_null() && !holder[name].is_string()) {
      return fail(Code::Malformed,
                  fmt::format("{} must be a string, not {}", name, describe(holder[name])));
    }
  }
  Precondition precondition;
  const Result<Revision> revision =
      parse_revision("resourceVersion", holder["resourceVersion"].text());
  SLUICE_TRY(revision);
  if (*revision != Revision{}) precondition.revision = *revision;
  // What is no uid at all is no object's uid.
  if (const Text& uid = holder["uid"].text(); !uid.empty()) {
    precondition.uid = parse_uid(uid).value_or(Uid{});
  }
  return precondition;
}

Result<bool> read_dry_run(const Request& request) {
  return is_dry_run(request.parameter("dryRun"));
}

Result<DeleteOptions> read_delete_options(const Request& request, BodyType type,
                                          Audience audience) {
  const Result<Json> body = request.message.body.empty() ? Json() : read_body(request, type);
  SLUICE_TRY(body);
  const Json& preconditions = (*body)["preconditions"];
  const Json& dry_runs = (*body)["dryRun"];
  // Read loosely, any of these would turn a guarded deletion into a plain one.
  if (!(body->is_null() || body->is_object()) ||
      !(preconditions.is_null() || preconditions.is_object()) ||
      !(dry_runs.is_null() || dry_runs.is_array())) {
    return fail(Code::Malformed,
                "DeleteOptions and its preconditions must be objects, and its dryRun a list");
  }
  const Result<Precondition> precondition = read_precondition(preconditions);
  SLUICE_TRY(precondition);
  const Result<bool> dry_run =
      dry_runs.items().empty() ? read_dry_run(request) : is_dry_run(dry_runs.items()[0].text());
  SLUICE_TRY(dry_run);
  const auto finalizer =
      audience == Audience::Cluster ? read_propagation(request, *body) : std::nullopt;
  SLUICE_TRY(finalizer);
  return DeleteOptions{*precondition, *dry_run || !dry_runs.items().empty(), *finalizer};
}

}  // namespace sluice::kube
