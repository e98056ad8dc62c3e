#pragma once

#include "net/rest/call.h"
#include "net/rest/messages/messages.h"

// The routes that read units. An error that one returns has not been answered.
namespace sluice::rest {

UnitView brief_view_of(const Object& unit);  // Without the fields that may be large.

Result<> get_unit(const Call& call);
Result<> get_result(const Call& call);
Result<> list_units(const Call& call);
Result<> stream_changes(const Call& call);

}  // namespace sluice::rest
