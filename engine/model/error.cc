#include "engine/model/error.h"

#include <utility>

namespace sluice {

std::string to_string(const Error& error) {
  if (error.field.empty()) return error.message;
  const std::string subject = error.subject ? to_string(*error.subject) + ": " : "";
  return subject + error.field + ": " + error.message;
}

tl::unexpected<Error> fail(Code code, std::string message) {
  return tl::unexpected<Error>(Error{.code = code, .message = std::move(message)});
}

tl::unexpected<Error> invalid(std::string field, std::string message) {
  return tl::unexpected<Error>(
      Error{.code = Code::Invalid, .message = std::move(message), .field = std::move(field)});
}

tl::unexpected<Error> not_found(const Key& key) {
  return tl::unexpected<Error>(
      Error{.code = Code::NotFound, .message = to_string(key) + " not found", .subject = key});
}

}  // namespace sluice
