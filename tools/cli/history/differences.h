#pragma once

#include <cstddef>
#include <limits>
#include <string>
#include <vector>

#include "engine/model/change.h"
#include "storage/codec/json/differences.h"

// What tells two versions of an object apart, in their JSON form.
namespace sluice::cli {

using codec::Difference;

std::vector<Difference> definition_differences(const Object& before, const Object& after);

// Those, and the ones in the status that the change's cause does not imply. None without
// `previous`.
std::vector<Difference> differences_of(const Change& change);

// "spec.priority: 0 -> 5; metadata.labels.team: none -> a". Long values are cut.
std::string summarize(const std::vector<Difference>& differences,
                      std::size_t shown_max = std::numeric_limits<std::size_t>::max());

}  // namespace sluice::cli
