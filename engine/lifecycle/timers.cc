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
      waiting_of(at->first).erase({at->second.due, at->first});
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
  if (!is_new) waiting_of(id).erase({place->second.due, id});
  place->second = {deadline.identity, now.steady + deadline.left};
  waiting_of(id).try_emplace({place->second.due, id}, object.key());
}

Instant Timers::first_of(const Waiting& waiting) {
  return waiting.empty() ? Instant::max() : waiting.begin()->first.first;
}

std::optional<Instant> Timers::next() const {
  if (urgent_.empty() && retention_.empty()) return std::nullopt;
  return std::min(first_of(urgent_), first_of(retention_));
}

bool Timers::is_lease_next(Instant now) const {
  return first_of(urgent_) <= now && urgent_.begin()->first.second.kind == DeadlineKind::Lease;
}

std::optional<Key> Timers::fire(Instant now) {
  Waiting& waiting = first_of(urgent_) <= now ? urgent_ : retention_;
  if (frozen_ || first_of(waiting) > now) return std::nullopt;
  const Id id = waiting.begin()->first.second;
  Key key = std::move(waiting.begin()->second);
  waiting.erase(waiting.begin());
  Armed& armed = armed_.at(id);
  if (id.kind == DeadlineKind::Lease && leases_floor_ > now) {
    armed.due = leases_floor_;
    waiting.try_emplace({armed.due, id}, key);
  } else {
    armed.has_fired = true;
  }
  return key;
}

}  // namespace sluice
