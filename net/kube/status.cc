#include "net/kube/status.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/model/syntax.h"

namespace sluice::kube {
namespace {

using codec::Json;

std::string_view reason_of(int status) {
  switch (status) {
    case 400:
    case 505:
      return "BadRequest";
    case 401:
      return "Unauthorized";
    case 403:
      return "Forbidden";
    case 404:
      return "NotFound";
    case 405:
      return "MethodNotAllowed";
    case 406:
      return "NotAcceptable";
    case 408:
    case 504:
      return "Timeout";
    case 409:
      return "Conflict";
    case 410:
      return "Expired";
    case 413:
    case 431:
      return "RequestEntityTooLarge";
    case 415:
      return "UnsupportedMediaType";
    case 422:
      return "Invalid";
    case 429:
      return "TooManyRequests";
    case 503:
      return "ServiceUnavailable";
    default:
      return "InternalError";
  }
}

// A write of unknown outcome must not be sent again blindly, so it is not among the retryable.
int status_of(Code code) {
  switch (code) {
    case Code::Malformed:
      return 400;
    case Code::Unauthenticated:
      return 401;
    case Code::Forbidden:
      return 403;
    case Code::NotFound:
      return 404;
    case Code::AlreadyExists:
    case Code::Conflict:
      return 409;
    case Code::Expired:
      return 410;
    case Code::TooLarge:
      return 413;
    case Code::Invalid:
      return 422;
    case Code::Unavailable:
      return 503;
    case Code::Timeout:
      return 504;
    case Code::OutcomeUnknown:
    case Code::Damaged:
    case Code::Io:
      break;
  }
  return 500;
}

Json status_object(std::string_view outcome) {
  return Json::object({{"kind", Json::string("Status")},
                       {"apiVersion", Json::string("v1")},
                       {"metadata", Json::object()},
                       {"status", Json::string(outcome)}});
}

http::Response failure_with(int status, std::string_view reason, std::string_view message,
                            Json details) {
  const bool retry = status == 429 || status == 503 || status == 504;
  if (retry) details.set("retryAfterSeconds", Json::integer(1));
  Json body = status_object("Failure");
  body.set("message", Json::string(message)).set("reason", Json::string(reason));
  if (!details.is_null()) body.set("details", std::move(details));
  body.set("code", Json::integer(status));
  http::Response response{.status = status, .body = to_string(body)};
  if (retry) response.headers = "Retry-After: 1\r\n";
  if (status == 401) response.headers = "WWW-Authenticate: Bearer\r\n";
  return response;
}

Json details_of(const Text& name, std::string_view group, std::string_view kind) {
  Json details = Json::object({{"name", Json::string(name)}, {"kind", Json::string(kind)}});
  if (!group.empty()) details.set("group", Json::string(group));
  return details;
}

void add_cause(Json& details, std::string_view reason, std::string_view message,
               std::string_view field) {
  details.edit("causes").edit_items().push_back(Json::object({{"reason", Json::string(reason)},
                                                              {"message", Json::string(message)},
                                                              {"field", Json::string(field)}}));
}

}  // namespace

http::Response failure(int status, std::string_view message) {
  return failure_with(status, reason_of(status), message, {});
}

http::Response failure(const Error& error) {
  return failure(status_of(error.code), to_string(error));
}

http::Response failure(const Error& error, const Route& route) {
  const Key& key = error.subject ? *error.subject : route.key;
  const Resource resource = key.kind == route.key.kind ? route.resource : Resource{key.kind};
  const std::string_view group = resource.group();
  const std::string_view kind =
      error.code == Code::Invalid ? info(key.kind).name : info(key.kind).plural;
  const std::string subject =
      fmt::format("{}{}{} \"{}\"", kind, group.empty() ? "" : ".", group, printable(key.name));
  const std::string fault =
      error.field.empty() ? error.message : error.field + ": " + error.message;
  const int status = status_of(error.code);
  Json details = details_of(key.name, group, kind);

  switch (error.code) {
    case Code::NotFound:
      return failure_with(status, "NotFound", subject + " not found", details);
    case Code::AlreadyExists:
      return failure_with(status, "AlreadyExists", subject + " already exists", details);
    case Code::Conflict:
      return failure_with(status, "Conflict", subject + " was not changed: " + fault, details);
    case Code::Forbidden:
      if (error.field == "metadata.namespace") {
        add_cause(details, "NamespaceTerminating", error.message, error.field);
      }
      return failure_with(status, "Forbidden", fault, details);
    case Code::Invalid:
      // kubectl prints the causes of a 422, and its message only if it has no details.
      if (error.field.empty()) return failure(status, fault);
      add_cause(details, "FieldValueInvalid", error.message, error.field);
      return failure_with(status, "Invalid", subject + " is invalid: " + fault, details);
    default:
      return failure(status, fault);
  }
}

http::Response apply_conflicts(std::vector<FieldConflict> conflicts) {
  std::ranges::stable_sort(conflicts, {}, &FieldConflict::manager);
  const bool is_one = conflicts.size() == 1;
  std::string message =
      fmt::format("Apply failed with {} conflict{}: ", conflicts.size(), is_one ? "" : "s");
  Json details;
  const Text* previous = nullptr;
  for (const auto& [manager, path] : conflicts) {
    const std::string cause = "conflict with " + quote(manager);
    add_cause(details, "FieldManagerConflict", cause, path);
    if (is_one) {
      message += cause + ": " + path;
      break;
    }
    if (previous == nullptr || *previous != manager) {
      message +=
          fmt::format("{}conflicts with {}:", previous == nullptr ? "" : "\n", quote(manager));
    }
    message += "\n- " + path;
    previous = &manager;
  }
  return failure_with(409, "Conflict", message, details);
}

http::Response revision_too_large(Revision wanted, Revision head) {
  // Older clients look for these words rather than for the cause.
  const std::string message =
      fmt::format("Too large resource version: {}, current: {}", number(wanted), number(head));
  Json details;
  add_cause(details, "ResourceVersionTooLarge", "Too large resource version", "");
  return failure_with(504, "Timeout", message, details);
}

http::Response deletion_success(const Resource& resource, const Object& deleted) {
  Json details = details_of(deleted.key().name, resource.group(), info(resource.kind).plural);
  details.set("uid", Json::string(to_string(deleted.metadata().uid)));
  return {.body = to_string(status_object("Success").set("details", details))};
}

}  // namespace sluice::kube
