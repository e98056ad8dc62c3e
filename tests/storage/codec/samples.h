#pragma once

#include <string>
#include <string_view>

#include "storage/codec/json/objects.h"

namespace sluice::test {

// An object in which every described field has a value of its own, none of them a default.
Object filled_object(Kind kind);

codec::Json json(std::string_view text);  // Requires valid JSON.

// What a user would read of an error, or "ok".
template <class T>
std::string outcome_of(const Result<T>& result) {
  return result ? "ok" : to_string(result.error());
}

}  // namespace sluice::test
