#include "engine/explain/what_if.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/explain/cause.h"
#include "engine/explain/wording.h"

namespace sluice::explain {
namespace {

constexpr std::size_t consequences_max = 10'000;

// All that happens to one unit.
struct Course {
  ObjectPtr before;  // Null if it is new.
  ObjectPtr after;
  bool is_gone = false;
  std::optional<Why> eviction;  // The reason for it, and a sentence.
  bool is_preempted = false;
  std::int64_t victims = 0;
};

Text shown_reason(const Object& unit) {
  const Condition* why = explaining_condition(spec_of(unit), status_of(unit));
  return why != nullptr ? why->reason : Text();
}

std::map<Key, Course> courses_of(const Inquiry& inquiry, const std::vector<Change>& changes) {
  std::map<Key, Course> courses;
  std::vector<Course*> victims;  // A preemption marks them all, and then gives the hold.
  for (const Change& change : changes) {
    if (change.key().kind != Kind::Unit) continue;
    Course& course = courses.try_emplace(change.key(), Course{change.previous}).first->second;
    const Object& unit = *change.object;
    course.after = change.object;
    course.is_gone = change.type == ChangeType::Deleted;
    if (change.cause == Cause::Preempted) {
      course.is_preempted = true;
      course.eviction = Why{find_true(status_of(unit).conditions, condition::preempted)->reason};
      victims.push_back(&course);
    } else if (change.cause == Cause::HoldTaken) {
      course.victims += std::ssize(victims);
      for (Course* victim : std::exchange(victims, {})) {
        victim->eviction->message =
            fmt::format("It makes room for {}.", mention(inquiry, unit.key()));
      }
    } else if (!course.eviction && change.previous && is_reserved(*change.previous) &&
               !is_evicted(*change.previous) && (is_evicted(unit) || is_pending(unit))) {
      const Condition& why =
          *find_condition(status_of(unit).conditions,
                          is_evicted(unit) ? condition::evicted : condition::quota_reserved);
      course.eviction = Why{why.reason, why.message.str() + '.'};
    }
  }
  return courses;
}

std::optional<Fate> fate_of(const Course& course) {
  const Object& after = *course.after;
  const Object* before = course.before.get();
  if (course.eviction) return course.is_preempted ? Fate::Preempted : Fate::Evicted;
  if (course.is_gone || is_finished(after)) {
    return before != nullptr && is_finished(*before) ? std::nullopt : std::optional(Fate::Ended);
  }
  const bool is_same_phase = before != nullptr && phase_of(*before) == phase_of(after);
  if (is_reserved(after)) {
    if (is_same_phase || is_evicted(after)) return std::nullopt;
    return is_admitted(after) ? Fate::Admitted : Fate::Reserved;
  }
  if (is_same_phase && status_of(*before).hold == status_of(after).hold &&
      shown_reason(*before) == shown_reason(after)) {
    return std::nullopt;
  }
  return status_of(after).hold ? Fate::Preempting : Fate::Waiting;
}

Consequence consequence_of(const Inquiry& inquiry, Books& books, Fate fate, const Course& course) {
  const Object& unit = *course.after;
  Consequence told{fate, summarize(inquiry, books, unit), !course.before, shown_reason(unit)};
  if (course.eviction) {
    told.reason = course.eviction->reason;
    told.message = course.eviction->message;
    // What it loses says more than what it would ask for afterwards.
    if (course.before && is_reserved(*course.before)) {
      const UnitSummary was = summarize(inquiry, books, *course.before);
      told.unit.amounts = was.amounts;
      told.unit.flavors = was.flavors;
    }
  } else if (fate == Fate::Preempting) {
    told.message =
        fmt::format("It preempts {}, and is reserved on {} release.",
                    counted(course.victims, "unit"), course.victims == 1 ? "its" : "their");
  } else if (fate == Fate::Waiting || fate == Fate::Reserved) {
    const ObjectPtr& current = books.objects().find(unit.key());
    if (current == course.after && may_name(inquiry, unit.key())) {
      Diagnosis diagnosis = diagnose(inquiry, books, unit);
      told.reason = diagnosis.reason;
      told.message = diagnosis.cause;
    }
  }
  return told;
}

}  // namespace

Result<Consequences> apply_files(const Inquiry& inquiry, ScratchEngine& scratch,
                                 const std::vector<Transaction>& files) {
  scratch.take_changes();  // These happen with or without the files.
  std::uint32_t earlier = 0;
  for (const Transaction& file : files) {
    if (Result<> applied = scratch.apply(file.operations); !applied) {
      *applied.error().operation += earlier;
      return tl::unexpected(std::move(applied.error()));
    }
    earlier += static_cast<std::uint32_t>(file.operations.size());
  }

  Consequences result{.revision = scratch.state_copy().head};
  const bool is_whole = scratch.doubt() == ScratchEngine::Doubt::None;
  if (!is_whole) result.unknown = scratch.why_unknown(scratch.doubt());
  const std::map<Key, Course> courses = courses_of(inquiry, scratch.take_changes());
  std::map<std::pair<Fate, Revision>, const Course*> in_order;
  for (const auto& [key, course] : courses) {
    const std::optional<Fate> fate = fate_of(course);
    // That a unit goes on waiting is known only at the end.
    if (!fate || (fate == Fate::Waiting && !is_whole)) continue;
    in_order[{*fate, course.after->revision}] = &course;
  }
  for (const auto& [place, course] : in_order) {
    if (result.units.size() == consequences_max) break;
    result.units.push_back(consequence_of(inquiry, scratch.books(), place.first, *course));
  }
  result.unlisted = std::ssize(in_order) - std::ssize(result.units);

  std::int64_t unseen = 0;
  for (const auto& [queue, tail] : scratch.state_copy().tails) {
    unseen += static_cast<std::int64_t>(tail.count);
  }
  if (unseen > 0 && is_whole) {
    result.notes.push_back(
        fmt::format("The last {} in line would not be admitted; whether their reasons change was "
                    "not looked at.",
                    counted(unseen, "unit")));
  }
  return result;
}

}  // namespace sluice::explain
