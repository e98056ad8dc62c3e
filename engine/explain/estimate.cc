#include "engine/explain/estimate.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <set>

#include "engine/explain/wording.h"
#include "engine/lifecycle/operations.h"
#include "engine/model/annotations.h"

namespace sluice::explain {
namespace {

struct End {
  Timestamp time;
  Revision reserved_at{};
  Key unit;

  auto operator<=>(const End&) const = default;
};

// Does what the units' owners and controllers would, at once.
class Playback {
 public:
  Playback(const Inquiry& inquiry, ScratchEngine& scratch)
      : inquiry_(inquiry), scratch_(scratch), books_(scratch.books()) {
    scratch_.allow(inquiry.effort.work_max);
    for (const auto& [name, queue] : books_.forest().cluster_queues()) {
      for (const auto& [order, unit] : queue.reserved) {
        if (phase_of(*unit) == Phase::Admitted) schedule_end(*unit);
        if (awaits_owner(*unit)) to_serve_.push_back(unit->key());
      }
    }
    read_changes(/*schedules=*/false);
  }

  // Makes the next thing happen. False if nothing is left to, or the scratch engine is in doubt.
  bool step() {
    if (scratch_.doubt() != ScratchEngine::Doubt::None || !scratch_.has_work_left()) return false;
    if (!to_serve_.empty()) {
      const ObjectPtr unit = books_.objects().find(to_serve_.front());
      to_serve_.pop_front();
      if (unit && awaits_owner(*unit)) serve(*unit);
    } else if (const std::optional<Timestamp> timer = scratch_.next_timer();
               timer && (ends_.empty() || *timer <= ends_.begin()->time)) {
      scratch_.pass_to(*timer);
    } else if (!ends_.empty()) {
      end_next();
    } else {
      return false;
    }
    read_changes(/*schedules=*/true);
    return true;
  }

  // First admissions, earliest first.
  const std::vector<std::pair<Key, Timestamp>>& starts() const { return starts_; }
  // A unit without a run time may end at any moment, which could change all that comes later.
  bool is_certain(Timestamp time) const { return !undeclared_since_ || time <= *undeclared_since_; }
  bool is_in_doubt() const {
    return scratch_.doubt() != ScratchEngine::Doubt::None || !scratch_.has_work_left();
  }

  // Of a unit that has no certain start.
  std::string why_unknown() const {
    if (undeclared_since_) {
      const std::string who = mention(inquiry_, first_undeclared_);
      const std::string_view lacks =
          first_is_overdue_ ? "has run longer than it declared" : "declares no run time";
      if (undeclared_.size() == 1) return fmt::format("{} {}", who, lacks);
      return fmt::format("{} {}, and it is not known when {} would end either", who, lacks,
                         counted(std::ssize(undeclared_) - 1, "other unit"));
    }
    if (!is_in_doubt()) return "it would still be waiting when all that can run has ended";
    const bool has_doubt = scratch_.doubt() != ScratchEngine::Doubt::None;
    return scratch_.why_unknown(has_doubt ? scratch_.doubt() : ScratchEngine::Doubt::Work);
  }

  List<Text> assumptions() const {
    List<Text> all{"Nothing is submitted, edited or deleted.",
                   "Each unit runs for its expected duration, or else to its time limit."};
    if (scratch_.state_copy().lacks_dependents) {
      all.push_back("Units that wait for others go on waiting.");
    }
    for (const std::string_view assumption : assumed_) all.push_back(assumption);
    return all;
  }

 private:
  bool awaits_worker(const Object& unit) const {
    return is_claimable(unit) && next_to_claim(books_, unit.key(), Author()) != nullptr;
  }

  bool awaits_owner(const Object& unit) const {
    const Phase phase = phase_of(unit);
    return phase == Phase::Evicting || phase == Phase::Reserved || awaits_worker(unit) ||
           (phase == Phase::Admitted && books_.settings().wait_for_pods_ready &&
            !shows(unit, condition::pods_ready));
  }

  void serve(const Object& unit) {
    std::vector<Operation> operations;
    if (phase_of(unit) == Phase::Evicting) {
      assumed_.insert("Evicted units stop at once, and run in full when they are admitted again.");
      operations.emplace_back(unit.key(), op::Release{.force = true});
    } else if (phase_of(unit) == Phase::Reserved) {
      assumed_.insert("Admission checks pass at once.");
      for (const CheckState& check : status_of(unit).admission_checks) {
        if (check.state == CheckVerdict::Ready) continue;
        operations.emplace_back(unit.key(), op::SetCheck{{check.name, CheckVerdict::Ready}});
      }
    } else if (awaits_worker(unit)) {
      assumed_.insert("Workers claim admitted units at once.");
      operations.emplace_back(unit.key(), op::Claim{"worker", endless_lease});
    } else {
      assumed_.insert("Pods are ready at once.");
      operations.emplace_back(unit.key(),
                              op::SetCondition{{condition::pods_ready, Truth::True, "Ready"}});
    }
    act(operations);
  }

  // A unit at its bound of size or of conditions may refuse what its owner would write.
  void act(std::span<const Operation> operations) {
    if (!scratch_.apply(operations)) scratch_.allow(0);
  }

  void schedule_end(const Object& unit) {
    const UnitStatus& status = status_of(unit);
    const Text* declared = find_label(unit.metadata().annotations, annotation::expected_duration);
    const std::optional<Timestamp> started = running_since(unit);
    if (!started) return;  // Its time counts from its claim.
    if (declared != nullptr) {
      const Timestamp end = *started + parse_duration(*declared).value_or(Duration());
      if (end >= scratch_.time()) {
        ends_.insert({end, status.reserved_at, unit.key()});
        return;
      }
    }
    if (spec_of(unit).maximum_execution_time_seconds) return;  // The engine's timer ends it.
    undeclared_.insert(unit.metadata().created_at);
    if (undeclared_since_) return;
    undeclared_since_ = scratch_.time();
    first_undeclared_ = unit.key();
    first_is_overdue_ = declared != nullptr;
  }

  void end_next() {
    const End end = ends_.extract(ends_.begin()).value();
    const ObjectPtr unit = books_.objects().find(end.unit);
    if (!unit || phase_of(*unit) != Phase::Admitted ||
        status_of(*unit).reserved_at != end.reserved_at) {
      return;
    }
    scratch_.pass_to(end.time);
    const Operation finish(end.unit, op::Finish{.force = true});
    act({&finish, 1});
  }

  void read_changes(bool schedules) {
    for (const Change& change : scratch_.take_changes()) {
      if (change.key().kind != Kind::Unit || change.type == ChangeType::Deleted) continue;
      const Object& unit = *change.object;
      if (schedules && awaits_owner(unit)) to_serve_.push_back(unit.key());
      if (schedules && change.cause == Cause::Claimed) schedule_end(unit);
      if (!is_admitted(unit) || !change.previous || is_admitted(*change.previous)) continue;
      if (started_.insert(unit.metadata().created_at).second) {
        starts_.emplace_back(unit.key(), scratch_.time());
      }
      if (schedules) schedule_end(unit);
    }
  }

  const Inquiry& inquiry_;
  ScratchEngine& scratch_;
  Books& books_;
  std::deque<Key> to_serve_;
  std::set<End> ends_;  // One may be left over from a reservation that has ended.
  std::set<Revision> started_;
  std::vector<std::pair<Key, Timestamp>> starts_;
  std::set<std::string_view> assumed_;

  std::optional<Timestamp> undeclared_since_;
  std::set<Revision> undeclared_;
  Key first_undeclared_;
  bool first_is_overdue_ = false;
};

}  // namespace

StartEstimate estimate_start(const Inquiry& inquiry, ScratchEngine& scratch, const Key& unit) {
  Playback playback(inquiry, scratch);
  std::optional<Timestamp> start;
  std::size_t seen = 0;
  do {
    for (; seen < playback.starts().size(); ++seen) {
      if (playback.starts()[seen].first == unit) start = playback.starts()[seen].second;
    }
  } while (!start && playback.step());

  if (start && playback.is_certain(*start)) return {start, {}, playback.assumptions()};
  return {.unknown = playback.why_unknown()};
}

void estimate_starts(const Inquiry& inquiry, ScratchEngine& scratch, Estimates& estimates) {
  std::set<Key> waiting;
  for (const ObjectPtr& object : scratch.state_copy().objects) {
    if (object->kind() != Kind::Unit || phase_of(*object) == Phase::Admitted) continue;
    waiting.insert(object->key());
  }
  Playback playback(inquiry, scratch);
  for (std::size_t seen = 0; !waiting.empty();) {
    if (seen == playback.starts().size()) {
      if (playback.is_certain(scratch.time()) && playback.step()) continue;
      break;
    }
    const auto& [key, time] = playback.starts()[seen++];
    if (playback.is_certain(time) && waiting.erase(key) > 0 && may_name(inquiry, key)) {
      estimates.starts.push_back({key.ns, key.name, time});
    }
  }
  if (!waiting.empty()) {
    estimates.unknown = playback.why_unknown();
  } else if (!scratch.state_copy().tails.empty()) {
    estimates.unknown = scratch.why_unknown(ScratchEngine::Doubt::Tail);
  }
  estimates.assumptions = playback.assumptions();
}

}  // namespace sluice::explain
