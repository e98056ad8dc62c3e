#pragma once

#include <string>

#include "engine/model/labels.h"
#include "engine/model/unit.h"

// How a unit's devices are told to people and to the program that runs on them.
namespace sluice {

std::string format_devices(const Text& resource, const List<Text>& names);  // "nvidia.com/gpu=0,1"

List<Text> device_names(const List<DeviceGrant>& grants);

// Environment variables. An empty grant gives an empty one, which hides all devices of its kind.
Labels device_variables(const List<DeviceGrant>& grants);

}  // namespace sluice
