#pragma once

#include <string>
#include <string_view>

#include "engine/model/object.h"

// A write is answered right after the watches have been sent the same version, so the JSON of the
// last few is kept. It is that of a whole object in the default form. Each thread has its own.
namespace sluice::kube {

void remember_json(const ObjectPtr& version, std::string_view json);
std::string_view recall_json(const ObjectPtr& version);  // Empty if it is not kept.

}  // namespace sluice::kube
