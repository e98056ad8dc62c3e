#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "engine/model/error.h"

// The small grammars inside a request.
namespace sluice::http {

inline bool is_read(std::string_view method) { return method == "GET" || method == "HEAD"; }

// A request's path and query, decoded. The bytes need not be UTF-8.
struct Target {
  std::vector<std::string> path;  // Without empty segments.
  std::vector<std::pair<std::string, std::string>> query;

  // The first value, or empty.
  std::string_view parameter(std::string_view name) const;
};

// Malformed for a broken escape, or a target that does not start with a slash.
Result<Target> parse_target(std::string_view text);

// "application/json;as=Table;v=v1". It points into the parsed text.
struct MediaType {
  std::string name;  // In lower case.
  std::string_view parameters;

  std::string_view parameter(std::string_view wanted) const;  // Empty if absent.
};

MediaType parse_media_type(std::string_view text);

}  // namespace sluice::http
