#pragma once

#include <string>

#include "engine/model/error.h"
#include "engine/model/unit.h"

namespace sluice::codec {

// What a search or a fold asks of a unit's record, read in a small part of the time that decoding
// takes.
struct UnitPeek {
  Text owner;  // These two are empty if the record has no definition.
  Text queue_name;
  UnitStatus status;  // Only what outcome_of() and finished_at() read.
};

// Damaged if it is no record. Any thread may call it.
Result<UnitPeek> peek_unit(const std::string& record);

}  // namespace sluice::codec
