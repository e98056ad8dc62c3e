#pragma once

#include <string>

#include "storage/export.h"
#include "storage/restore.h"

namespace sluice::storage {

// Makes a new store of objects with their status. Those of an export, which reached its revision,
// stay exactly as they are. The others, which have no `created_at`, are from a cluster: they line
// up behind them by creation time, and their reservations by the time of those. Missing namespaces
// are added. Nothing is written unless every object is valid and the books add up.
Result<Incarnation> import_objects(Export source, const std::string& directory, Timestamp now,
                                   const Progress& progress = {});

// All of that but the writing: completes and checks the objects, and returns the new store's head.
Result<Revision> prepare_import(Export& source, Timestamp now, const Progress& progress = {});

}  // namespace sluice::storage
