#pragma once

#include <string>

#include "storage/offline/export.h"
#include "storage/offline/incarnation.h"

namespace sluice::storage {

// Makes a new store from objects with their status. Objects from an export stay exactly as they
// are. Objects without a `created_at` are from a Kubernetes cluster: they get new revisions, in the
// order of their creation times, and so do their reservations. Missing namespaces are added.
// Nothing is written unless every object is valid and the books add up.
Result<Incarnation> import_objects(Export source, const std::string& directory, Timestamp now,
                                   const Progress& progress = {});

// All of that but the writing: completes and checks the objects, and returns the new store's head.
Result<Revision> prepare_import(Export& source, Timestamp now, const Progress& progress = {});

}  // namespace sluice::storage
