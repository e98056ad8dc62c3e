#pragma once

#include "engine/books/books.h"
#include "engine/model/error.h"

namespace sluice {

// A reservation that a client asks for, with what it left out filled in: the unit's cluster queue,
// all of its pods, their requests, and the first flavors that fit. Invalid, with the cause, unless
// the queue can admit the unit and the reservation fits beside every charged unit and other hold.
// Requires a pending unit.
Result<Admission> grant_requested(Books& books, const Object& unit, Admission requested);

}  // namespace sluice
