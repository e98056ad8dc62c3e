#include "engine/lifecycle/timers.h"

#include <algorithm>

namespace sluice {

DueDeadlines Timers::set(const Object& object, std::span<const Deadline> deadlines, Now now) {
  const Revision created_at = object.metadata().created_at;
  auto at = armed_.lower_bound({created_at});
  while (!frozen_ && at != armed_.end() && at->first.created_at == created_at) {
    if (std::ranges::count(deadlines, at->first.kind, &Deadline::kind) > 0) {
      ++at;
    } else {
      waiting_.erase({at->second.due, at->first});
      at = armed_.erase(at);
    }
  }

  DueDeadlines fired;
  for (const Deadline& deadline : deadlines) {
    const auto known = armed_.find({created_at, deadline.kind});
    if (known == armed_.end() || known->second.identity != deadline.identity) {
      if (!frozen_) start(object, deadline, now);
    } else if (known->second.has_fired) {
      fired.add(deadline.kind);
    }
  }
  return fired;
}

void Timers::start(const Object& object, const Deadline& deadline, Now now) {
  const Id id{object.metadata().created_at, deadline.kind};
  const auto [place, is_new] = armed_.try_emplace(id);
  if (!is_new) waiting_.erase({place->second.due, id});
  place->second = {deadline.identity, now.steady + deadline.left};
  waiting_.try_emplace({place->second.due, id}, object.key());
}

std::optional<Instant> Timers::next() const {
  if (waiting_.empty()) return std::nullopt;
  return waiting_.begin()->first.first;
}

bool Timers::is_lease_next() const {
  return !waiting_.empty() && waiting_.begin()->first.second.kind == DeadlineKind::Lease;
}

std::optional<Key> Timers::fire(Instant now) {
  if (frozen_ || next().value_or(Instant::max()) > now) return std::nullopt;
  const Id id = waiting_.begin()->first.second;
  Key key = std::move(waiting_.begin()->second);
  waiting_.erase(waiting_.begin());
  Armed& armed = armed_.at(id);
  if (id.kind == DeadlineKind::Lease && leases_floor_ > now) {
    armed.due = leases_floor_;
    waiting_.try_emplace({armed.due, id}, key);
  } else {
    armed.has_fired = true;
  }
  return key;
}

}  // namespace sluice
