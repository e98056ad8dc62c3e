#pragma once

#include <cstdint>

#include "engine/model/error.h"
#include "engine/model/object.h"
#include "storage/codec/json/value.h"

// The engine ignores what a write says of the fields that only it sets. These refuse a client that
// meant to change one, which would otherwise be told that it had.
namespace sluice::kube {

// How a write came by the values that it does not mean to change.
enum class Copies : std::uint8_t {
  None,          // A JSON patch: every difference is meant.
  OfConditions,  // A merge patch, which has to repeat all of a list to change one item.
  OfEverything,  // A whole object. It may lack the fields that its client's types do not have.
};

// `written` is the object as the client wants it, at the revision of `stored`.
Result<> check_status_is_writable(const Object& stored, const Object& written, Copies copies);

// `metadata` is that of the document as the client wants it.
Result<> check_metadata_is_writable(const Object& stored, const codec::Json& metadata);

}  // namespace sluice::kube
