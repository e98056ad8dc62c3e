#pragma once

#include <string>

#include "engine/model/error.h"
#include "engine/model/object.h"

namespace sluice {

// The settings in a YAML or JSON file, validated. An error names the file and the line.
Result<Settings> read_config(const std::string& path);

// The one Settings object, with those values.
Box<Definition> settings_definition(const Settings& settings);

}  // namespace sluice
