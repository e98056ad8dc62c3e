#pragma once

#include <string>
#include <string_view>

#include "engine/model/syntax.h"
#include "storage/usage/rows.h"

// A stored key has its owner, if any, after its queue and a zero byte.
namespace sluice::storage {

inline std::string queue_and_owner(const UsageKey& key) {
  return key.owner.empty() ? key.queue.str() : key.queue.str() + '\0' + key.owner.str();
}

inline UsageKey split_usage_key(Timestamp hour, const Text& ns, std::string_view joined) {
  const std::string_view queue = take_until(joined, '\0');
  return {hour, ns, queue, joined};
}

}  // namespace sluice::storage
