#pragma once

#include <span>

#include "engine/books/books.h"
#include "engine/model/error.h"
#include "engine/model/transaction.h"

// Named devices. Quota decides who runs, and these rules keep it in step with the devices.
namespace sluice {

// The admission with the first free devices, and with an empty grant for each resource whose
// devices the queue has and the unit does not use. Requires that the queue's tree is built.
//
// It fails only while units still have devices whose quota has since gone to other queues, or when
// several cohort trees share a flavor that has devices out of service.
Result<Admission> with_devices(const Books& books, const Object& unit, Admission admission);

// Invalid if the operations, which have been carried out, have left more quota than devices.
Result<> check_device_quota(const Books& books, std::span<const Operation> operations);

}  // namespace sluice
