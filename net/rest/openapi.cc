#include "net/kube/patch/openapi.h"

#include <algorithm>

#include "engine/model/check.h"
#include "engine/model/syntax.h"
#include "net/rest/route_table.h"

namespace sluice::rest {
namespace {

using codec::Json;

constexpr std::pair<std::string_view, std::string_view> parameter_docs[] = {
    {"namespace", "A namespace."},
    {"name", "The object's name."},
    {"queue", "Only the units of this local queue."},
    {"phase", "Only the units in this phase."},
    {"phases", "Only the units in one of these phases, as in reserved,admitted."},
    {"search", "Only the units with this in their name."},
    {"clusterQueue", "Only the units of this cluster queue."},
    {"owner", "Only the units that this identity has created."},
    {"outcome", "Only the units that have succeeded, or failed."},
    {"labelSelector", "By labels, as in team=a,tier!=low."},
    {"limit", "At most this many in a page."},
    {"continue", "From the page before."},
    {"after", "Start with the change after this revision. The default is now."},
    {"wait", "First wait up to this long, as in 30s. The answer is the unit as it is then."},
    {"for", "The phase to wait for: finished by default."},
    {"thorough", "If true, look further ahead."},
    {"since", "A time, or how long ago."},
    {"until", "A time, or how long ago."},
    {"by", "queue, namespace or owner."},
    {"Idempotency-Key",
     "Up to 255 bytes of the client's choice. A request that is sent again with "
     "the same key takes effect once, and gets the first answer."},
    {"Sluice-Since",
     "With a key, a revision from before the first try: the key is then found "
     "however much has been written since."},
};

Json parameter_named(std::string_view name, std::string_view place) {
  const auto* doc =
      std::ranges::find_if(parameter_docs, [&](const auto& entry) { return entry.first == name; });
  SLUICE_CHECK(doc != std::end(parameter_docs));
  return Json::object({{"name", Json::string(name)},
                       {"in", Json::string(place)},
                       {"required", Json::boolean(place == "path")},
                       {"description", Json::string(doc->second)},
                       {"schema", Json::object({{"type", Json::string("string")}})}});
}

Json parameters_of(const Route& route) {
  List<Json> all;
  for (std::string_view rest = route.path; !rest.empty();) {
    std::string_view segment = take_until(rest, '/');
    if (take_prefix(segment, "{")) all.push_back(parameter_named(take_until(segment, '}'), "path"));
  }
  for (std::string_view rest = route.parameters; !rest.empty();) {
    all.push_back(parameter_named(take_until(rest, ' '), "query"));
  }
  if (route.is_keyed) {
    all.push_back(parameter_named("Idempotency-Key", "header"));
    all.push_back(parameter_named("Sluice-Since", "header"));
  }
  return Json::array(std::move(all));
}

Json content_of(std::string_view media_type, Described type) {
  const Json schema = type != nullptr ? kube::openapi_schema(type()) : Json::object();
  return Json::object({{media_type, Json::object({{"schema", schema}})}});
}

Json operation_for(const Route& route) {
  Json operation = Json::object({{"operationId", Json::string(route.id)},
                                 {"summary", Json::string(route.summary)},
                                 {"parameters", parameters_of(route)}});
  if (route.method == "POST") {
    operation.edit("requestBody").set("content", content_of("application/json", route.body));
  }
  operation.edit("responses")
      .set("200", Json::object({{"description", Json::string("Success.")},
                                {"content", content_of(route.answer_type, route.answer)}}))
      .set("default", Json::object({{"$ref", Json::string("#/components/responses/Failure")}}));
  return operation;
}

constexpr std::string_view document_frame = R"({
  "openapi": "3.0.3",
  "info": {"title": "sluice", "version": "v1"},
  "servers": [{"url": "/sluice/v1"}],
  "security": [{}, {"token": []}],
  "components": {
    "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
    "responses": {"Failure": {
      "description": "After 500 a write may have happened. After 429 and 503, try again.",
      "content": {"application/json": {"schema": {"type": "object", "properties": {
        "code": {"type": "integer"},
        "reason": {"type": "string"},
        "message": {"type": "string"},
        "details": {"type": "object", "properties": {
          "operation": {"type": "integer", "description": "Which one was refused, from 0."}}}
      }}}}
    }}
  }
})";

}  // namespace

Json openapi_document(std::span<const Route> routes) {
  Json document = codec::parse_json(document_frame).value();
  for (const Route& route : routes) {
    document.edit("paths")
        .edit("/" + std::string(route.path))
        .set(lower_case(route.method), operation_for(route));
  }
  return document;
}

}  // namespace sluice::rest
