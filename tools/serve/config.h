#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/model/error.h"
#include "engine/model/object.h"
#include "tools/command/command.h"

// Where `serve` finds what its command line does not say. An option --max-objects is also the
// variable SLUICE_MAX_OBJECTS and the config file's key maxObjects, with the same values.
namespace sluice {

class OptionSources {
 public:
  // `given` names the options that have their value already, as "--data".
  OptionSources(std::span<const Option> options, std::vector<std::string> given);

  // From entries NAME=VALUE, for the options that have no value yet. A variable that looks misspelt
  // is refused. Returns the names of the other SLUICE_ variables that nothing reads.
  Result<std::vector<std::string>> read_environment(std::span<const std::string> environment);

  // Likewise from a YAML or JSON file, whose other keys are the settings. Returns those, validated.
  // An error names the file and the line.
  Result<Settings> read_config(const std::string& path);
  bool config_is_empty() const { return config_is_empty_; }  // It has comments at most.

 private:
  bool is_given(const Option& option) const;

  std::span<const Option> options_;
  std::vector<std::string> given_;
  bool config_is_empty_ = false;
};

std::vector<std::string> own_environment();

// The one Settings object, with those values.
Box<Definition> settings_definition(const Settings& settings);

}  // namespace sluice
