#include "net/kube/call.h"

#include <fmt/core.h>

#include "engine/model/syntax.h"
#include "net/kube/status.h"

namespace sluice::kube {
namespace {

Result<std::size_t> parse_count(std::string_view name, std::string_view text) {
  if (text.empty()) return 0;
  const std::optional<std::int64_t> value = parse_integer(text);
  if (value && *value >= 0) return static_cast<std::size_t>(*value);
  return fail(Code::Malformed,
              fmt::format("{} must be a whole number of 0 or more, not {}", name, quote(text)));
}

}  // namespace

void Call::refuse(const Error& error) const { responder.respond(failure(error, route)); }

void Call::refuse_once_settled(http::Response refusal) const {
  session.settle([call = *this, response = std::move(refusal)](const Result<>& settled) {
    settled ? call.responder.respond(response) : call.refuse(settled.error());
  });
}

void Call::answer(const Object& object, int status, std::string headers) const {
  http::Response response{.status = status, .headers = std::move(headers)};
  response.body.reserve(4 * limits::kib);  // Most objects then need no second allocation.
  view.write_object(response.body, object);
  responder.respond(response);
}

bool Request::flag(std::string_view name) const {
  const std::string value = lower_case(parameter(name));
  return value == "true" || value == "1";
}

Result<std::size_t> Request::count(std::string_view name) const {
  return parse_count(name, parameter(name));
}

Result<Revision> Request::resource_version() const {
  return parse_revision("resourceVersion", parameter("resourceVersion"));
}

Result<Filter> Request::filter(const Route& route) const {
  auto labels = parse_label_selector(parameter("labelSelector"));
  SLUICE_TRY(labels);
  auto fields = parse_field_selector(route.key.kind, parameter("fieldSelector"),
                                     route.resource.form.events_group);
  SLUICE_TRY(fields);
  if (!route.key.name.empty()) fields->push_back({Field::Name, route.key.name});
  return Filter{.kind = route.key.kind,
                .ns = route.key.ns,
                .labels = std::move(*labels),
                .fields = std::move(*fields)};
}

Result<Revision> parse_revision(std::string_view name, std::string_view text) {
  return parse_count(name, text).map([](std::size_t value) { return Revision{value}; });
}

}  // namespace sluice::kube
