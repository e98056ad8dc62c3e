#pragma once

#include <string>

#include "engine/model/object.h"

// The columns that `kubectl get` prints. Both functions append a JSON array.
namespace sluice::kube {

void write_column_definitions(std::string& out, Kind kind);
void write_cells(std::string& out, const Object& object, Timestamp now);

}  // namespace sluice::kube
