#pragma once

#include "engine/model/queue.h"
#include "tools/command/command.h"

// Devices as the command line spells them: "nvidia.com/gpu=0,1,2,3".
namespace sluice::cli {

Reader into_devices(List<DevicePool>& pools);

// Adds the names that the flavor does not have yet.
void add_devices(FlavorSpec& flavor, const List<DevicePool>& pools);

Command devices_command();

}  // namespace sluice::cli
