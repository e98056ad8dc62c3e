#pragma once

#include "storage/codec/json/value.h"

// Edits that turn a document as people have it into the one that it means.
namespace sluice::manifests {

// Gives the plain scalars of a unit's pod templates their types, while their spelling is known.
void tidy_pod_sets(codec::Json& unit);

// Removes what a server or kubectl added to an object, other than its status.
void remove_server_metadata(codec::Json& document);

}  // namespace sluice::manifests
