#pragma once

#include <string>
#include <string_view>

#include "net/client/client.h"

// What `run` and `submit` do to a command's unit before they create it.
namespace sluice::run {

// "./bin/Train_v2.py" gives "train-v2-py-".
std::string name_prefix(std::string_view program);

// Adds the default request of its queue. Fails if there is no such queue, or if it can never fit.
Result<> suit_to_queue(client::Client& client, Object& unit);

}  // namespace sluice::run
