#pragma once

#include <string_view>

#include "storage/codec/json/value.h"

namespace sluice::codec {

// Whether dropping this unknown field could lower a charge: it is named nearly like a field that
// requests or counts of pods are read from, or has amounts of resources in it.
bool may_hold_requests(const Json::Member& unknown);

// Why such a field is refused even where others are dropped.
inline constexpr std::string_view uncharged_field =
    "unknown field, and what it asks for would not be charged";

}  // namespace sluice::codec
