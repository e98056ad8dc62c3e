#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/model/foresight.h"
#include "engine/model/object.h"

// Objects in a few words.
namespace sluice::cli {

struct Cell {
  std::string_view heading;
  std::string text;
  bool wide = false;  // Shown only with -o wide.
};

// What a table shows after the name. The headings depend on the kind alone.
std::vector<Cell> cells_of(const Object& object, Timestamp now);

// Why a unit is in its phase: "WaitingForQuota: insufficient unused quota ...". May be empty.
std::string explanation(const Object& unit);
// "pending (WaitingForQuota: ...)", or "admitted".
std::string standing(const Object& unit);
std::string standing(const Explanation& told);  // The same, in its plain words.

// The figure for that flavor and resource, or zeros.
ResourceUsage usage_of(const List<FlavorUsage>& usage, const Text& flavor, const Text& resource);

}  // namespace sluice::cli
