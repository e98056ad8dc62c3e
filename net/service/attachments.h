#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <utility>

#include "net/service/alarms.h"
#include "net/service/callers.h"
#include "net/service/pipeline.h"

namespace sluice::service {

// The claims that are attached to a session. Their leases start to run only when it ends.
class Attachments {
 public:
  Attachments(Alarms& alarms, Pipeline& pipeline) : alarms_(alarms), pipeline_(pipeline) {}

  // Both are Engine::renew. A claim stays attached through the first, and the second takes it over
  // from any other session.
  Result<ObjectPtr> renew(const Key& unit, Revision epoch);
  Result<ObjectPtr> attach(const Key& unit, Revision epoch, const Caller& caller);
  void detach(const Caller& caller);

  void observe(std::span<const Change> changes);  // Forgets the claims that have ended.

 private:
  struct Attachment {
    std::uint64_t caller = 0;
    Revision epoch{};
  };

  void forget(const Key& unit);

  Alarms& alarms_;
  Pipeline& pipeline_;
  std::map<Key, Attachment> by_unit_;
  std::set<std::pair<std::uint64_t, Key>> by_caller_;
};

}  // namespace sluice::service
