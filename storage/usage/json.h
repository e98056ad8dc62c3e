#pragma once

#include "storage/codec/json/value.h"
#include "storage/usage/rows.h"

// An hourly row of usage totals as an export has it.
namespace sluice::storage {

codec::Json usage_row_to_json(const UsageKey& key, const UsageRow& row);

// Adds the row to `usage`. Refuses one whose key is there already.
Result<> read_usage_json(const codec::Json& json, UsageRows& usage);

}  // namespace sluice::storage
