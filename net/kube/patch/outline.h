#pragma once

#include <fmt/format.h>

#include "engine/model/object.h"
#include "storage/codec/json/objects.h"

namespace sluice::kube {

using Outline = fmt::basic_memory_buffer<char, 2048>;

// Appends all that decides who owns the fields of one part of an object: its managers, which fields
// it has, and only those values that name a field or that a manager's record or a default is
// compared with. Parts with equal outlines have equal entries in `managedFields`.
void append_outline(Outline& out, const Object& object, bool on_status, codec::JsonForm form);

}  // namespace sluice::kube
