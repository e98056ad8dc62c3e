#include "engine/lifecycle/timers.h"

#include <algorithm>

namespace sluice {

DueAlarms Timers::set(const Object& object, std::span<const Deadline> deadlines, Now now) {
  const Revision created_at = object.metadata().created_at;
  auto at = armed_.lower_bound({created_at});
  while (!frozen_ && at != armed_.end() && at->first.created_at == created_at) {
    if (std::ranges::count(deadlines, at->first.alarm, &Deadline::alarm) > 0) {
      ++at;
    } else {
      waiting_.erase({at->second.due, at->first});
      at = armed_.erase(at);
    }
  }

  DueAlarms passed;
  for (const Deadline& deadline : deadlines) {
    const auto known = armed_.find({created_at, deadline.alarm});
    const bool is_same = known != armed_.end() && known->second.identity == deadline.identity;
    Instant due = is_same ? known->second.due : now.steady + deadline.left;
    if (deadline.alarm == Alarm::Lease) due = std::max(due, leases_floor_);
    if (due <= now.steady) passed.add(deadline.alarm);
    if (!frozen_ && (!is_same || due != known->second.due)) {
      arm(object, deadline.alarm, {deadline.identity, due}, now.steady);
    }
  }
  return passed;
}

void Timers::renew_lease(const Object& unit, const Deadline& lease, Now now) {
  arm(unit, lease.alarm, {lease.identity, now.steady + lease.left}, now.steady);
}

void Timers::arm(const Object& object, Alarm alarm, Armed armed, Instant now) {
  const Id id{object.metadata().created_at, alarm};
  const auto [place, is_new] = armed_.try_emplace(id);
  if (!is_new) waiting_.erase({place->second.due, id});
  place->second = armed;
  if (armed.due > now) waiting_.try_emplace({armed.due, id}, object.key());
}

std::optional<Instant> Timers::next() const {
  if (waiting_.empty()) return std::nullopt;
  return waiting_.begin()->first.first;
}

std::optional<Key> Timers::pop_due(Instant now) {
  if (next().value_or(Instant::max()) > now) return std::nullopt;
  Key key = std::move(waiting_.begin()->second);
  waiting_.erase(waiting_.begin());
  return key;
}

}  // namespace sluice
