#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tools/command/command.h"

namespace sluice {

// --server and the files of credentials, which every command takes, and in any place.
std::vector<Option> connection_options(Invocation& invocation);

// Whether it is one of those that lead through a cluster's API server.
bool chooses_cluster(const Option& option);

// Those that have a name, with those of `shared` that the command uses, and --help.
std::vector<Option> listed_options(const Command& command, const std::vector<Option>& shared);

// What follows a command's name when it is called: " --data DIR [OPTIONS]".
std::string synopsis(const Command& command);

// `path` is how the command is called: "sluice store verify".
std::string help_text(const Command& command, std::string_view path,
                      const std::vector<Option>& shared);

// "--filename", or a positional argument's "NAME".
std::string_view display_name(const Option& option);
std::string_view letter_of(const Option& option);  // "-f", or empty.

bool is_required(const Option& option);
bool repeats(const Option& option);

}  // namespace sluice
