#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "engine/model/object.h"

// A unit's payload, its result and the text of its templates decide nothing, so a server may leave
// the large ones on disk. An object that has any of them as Text::on_disk() is light; any other is
// whole.
namespace sluice {

// Of the large fields that it holds, and of those that it does not.
std::size_t large_bytes_in_memory(const Object& object);
std::size_t large_bytes_on_disk(const Object& object);
inline bool is_light(const Object& object) { return large_bytes_on_disk(object) > 0; }
bool has_result_on_disk(const Object& object);

Object without_large_fields(Object object);
// `whole` is any version of the unit with the same large fields.
Object with_large_fields(Object light, const Object& whole);

// To store a light object that has no result: the first empties the large fields and returns a size
// for each field that could be one, or nothing if none is. The second makes that object light by
// those sizes, and is false if they do not fit it.
std::vector<std::uint32_t> take_large_fields(Object& object);
bool mark_large_fields(Object& object, std::span<const std::uint32_t> sizes);

}  // namespace sluice
