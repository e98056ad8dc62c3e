#pragma once

#include <string>

#include "engine/model/error.h"

namespace sluice::codec {

// What a search asks of a unit's record, read in a small part of the time that decoding takes.
struct UnitPeek {
  Text owner;  // These two are empty if the record has no definition.
  Text queue_name;
  std::string_view outcome;  // As outcome_of() has it.
};

// Damaged if it is no record. Any thread may call it.
Result<UnitPeek> peek_unit(const std::string& record);

}  // namespace sluice::codec
