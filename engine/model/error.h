#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <tl/expected.hpp>

#include "engine/model/key.h"

namespace sluice {

// The numbers travel in the native protocol.
enum class Code : std::uint8_t {
  Malformed,        // The request cannot be understood.
  Invalid,          // It is understood, and a value or the transition breaks a rule.
  NotFound,         //
  AlreadyExists,    //
  Conflict,         // A precondition does not hold.
  Forbidden,        // The identity's role does not allow it, or nobody may do it.
  TooLarge,         // A limit of limits.h or a configured one is passed.
  Expired,          // The revision is not among those kept.
  Unavailable,      // Nothing was done; a later try may work.
  OutcomeUnknown,   // The write may or may not have happened.
  Timeout,          //
  Damaged,          // Stored bytes are wrong.
  Io,               // The operating system refused.
  Unauthenticated,  // One side of a connection does not know who the other is.
};

struct Error {
  Code code = Code::Invalid;
  std::string message;  // One line that names the cause; it does not repeat `field`.
  std::string field;    // The offending field's JSON path, as "spec.podSets[0].count", if any.
  std::optional<Key> subject;              // The object that is missing, taken or invalid.
  std::optional<std::uint32_t> operation;  // Which operation of the transaction was refused.

  bool operator==(const Error&) const = default;
};

// "unit team/a: spec.podSets[0].count: must be 0 or more". The subject leads only if there is a
// field; any other message names its subject itself.
std::string to_string(const Error& error);

template <class T = void>
using Result = tl::expected<T, Error>;

tl::unexpected<Error> fail(Code code, std::string message);
tl::unexpected<Error> invalid(std::string field, std::string message);
tl::unexpected<Error> not_found(const Key& key);

}  // namespace sluice

// Returns the error of a failed Result from the calling function.
#define SLUICE_TRY(result)                                            \
  do {                                                                \
    if (auto&& sluice_tried = (result); !sluice_tried) {              \
      return ::tl::unexpected<::sluice::Error>(sluice_tried.error()); \
    }                                                                 \
  } while (false)
