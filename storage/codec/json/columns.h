#pragma once

#include <span>
#include <string_view>

#include "engine/model/object.h"
#include "storage/codec/json/value.h"

// The columns of `kubectl get` and of `sluice get`.
namespace sluice::codec {

struct Heading {
  std::string_view name;  // Empty if that program does not show the column.
  bool wide = false;      // Shown only with -o wide.
};

struct TableRow {
  const Object& object;
  Timestamp now;
};

struct Column {
  Heading kubectl;  // As a cluster has it.
  Heading cli;
  Json (*cell)(const TableRow& row);  // Null for an empty cell.
  std::string_view type = "string";   // As OpenAPI names it.
};

// In the order in which they are shown. The command line adds the name and the namespace itself.
std::span<const Column> columns_of(Kind kind);

// A unit's explaining_condition, or null if that only repeats the phase.
const Condition* informative_condition(const Object& unit);

}  // namespace sluice::codec
