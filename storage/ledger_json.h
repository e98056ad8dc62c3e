#pragma once

#include "storage/codec/json/value.h"
#include "storage/ledger.h"

// An hour of the ledger as an export has it.
namespace sluice::storage {

codec::Json hour_json(const LedgerKey& key, const LedgerRow& row);

// Refuses an hour that the ledger has already.
Result<> read_hour(const codec::Json& json, Ledger& ledger);

}  // namespace sluice::storage
