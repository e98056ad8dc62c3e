#pragma once

#include "engine/model/change.h"
#include "storage/usage/rows.h"

// What counts as usage: how units and their changes become rows.
namespace sluice::storage {

// Adds what the change means for usage. The change must have its previous version.
void account_change(UsageRows& usage, const Change& change, Timestamp time);

// Records that from `time` on, the queue is charged `more.change` more.
void add_charge_from(UsageRows& usage, const UsageKey& queue, const ResourceCharge& more,
                     Timestamp time);

// Adds what the object is charged, if anything, to its queue's running row.
void add_running(UsageRows& usage, const Object& object);

}  // namespace sluice::storage
