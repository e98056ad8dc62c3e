#pragma once

#include <optional>

#include "engine/books/objects.h"

// How a unit's priority follows its class. A class's edited_at is the revision of its last new
// value, so the objects alone show which units a new value has not reached yet.
namespace sluice {

// The value of the unit's class, if it has one and that exists.
std::optional<std::int32_t> class_value(const UnitSpec& spec, const Objects& objects);

// The priority that a stored unit should be given, if that is not the one that it has.
std::optional<std::int32_t> priority_owed(const Object& unit, const Objects& objects);

// A WorkloadPriorityClass named `default`, or a PriorityClass with `globalDefault`.
bool is_default_class(const Object& object);

// Gives the default class to a unit that names no class and no priority. It is chosen once, so a
// write that still names none keeps it. `before` is null for a new unit.
void give_default_class(Definition& unit, const Object* before, const Objects& objects);

// Whether these are two versions of a priority class with the same value.
bool keeps_class_value(const Object& before, const Object& after);

}  // namespace sluice
