#include "engine/lifecycle/start_rules.h"

#include <fmt/core.h>

#include <algorithm>
#include <climits>
#include <numeric>
#include <string>

#include "engine/lifecycle/deletion.h"
#include "engine/lifecycle/transitions.h"
#include "engine/model/reasons.h"

namespace sluice {
namespace {

// Each dependent repeats it.
constexpr std::size_t quoted_error_bytes_max = 400;

char bit_of_place(std::size_t place) { return static_cast<char>(1U << place % CHAR_BIT); }

void set_awaited(Object& unit, std::string bits) {
  if (bits.find_first_not_of('\0') == std::string::npos) bits.clear();
  edit_progress(unit, [&](UnitProgress& progress) { progress.awaited = bits; });
}

// Leaves the unit waiting for those of the places whose units have not succeeded. `check` may
// refuse each; it is given null for one that is missing.
template <class Check>
Result<> await_unfinished(const Draft& draft, Object& unit, std::span<const std::size_t> places,
                          Check check) {
  const List<Text>& names = spec_of(unit).start->after;
  std::string bits((names.size() + CHAR_BIT - 1) / CHAR_BIT, '\0');
  draft.books().meter().add(Work::Step, places.size());
  for (const std::size_t place : places) {
    const Key key{Kind::Unit, unit.key().ns, names[place]};
    const ObjectPtr dependency = draft.books().objects().find(key);
    SLUICE_TRY(check(place, key, dependency.get()));
    if (outcome_of(status_of(*dependency)) == outcome::succeeded) continue;
    char& byte = bits[place / CHAR_BIT];
    byte = static_cast<char>(byte | bit_of_place(place));
  }
  set_awaited(unit, std::move(bits));
  return {};
}

// Down a chain, each unit names the one at which the trouble began.
Text why_dependency_failed(const Text& name, const Object* dependency) {
  if (dependency == nullptr) return fmt::format("It depends on {}, which was deleted", name.view());
  const Condition& end = *find_true(conditions_of(*dependency), condition::finished);
  if (end.reason == reason::dependency_failed) {
    return cut_to(end.message, 2 * quoted_error_bytes_max);
  }
  return fmt::format("It depends on {}, which has finished as {}{}{}", name.view(),
                     end.reason.view(), end.message.empty() ? "" : ": ",
                     cut_to(end.message, quoted_error_bytes_max).view());
}

}  // namespace

Result<> begin_waiting(const Draft& draft, Object& unit) {
  const StartRule& start = *spec_of(unit).start;
  const Timestamp now = draft.now().wall;
  edit_progress(unit, [&](UnitProgress& progress) {
    progress.delayed = start.delay > Duration::zero() || start.not_before > now;
  });
  std::vector<std::size_t> all(start.after.size());
  std::iota(all.begin(), all.end(), 0);
  const auto exists = [&](std::size_t place, const Key& key, const Object* found) -> Result<> {
    if (found != nullptr) return {};
    return invalid(fmt::format("spec.start.after[{}]", place),
                   key == unit.key()
                       ? "is the unit itself, which would be a cycle"
                       : fmt::format("{} does not exist; a unit can wait only for those that were "
                                     "submitted before it, which rules out cycles",
                                     to_string(key)));
  };
  return await_unfinished(draft, unit, all, exists);
}

Result<> resume_waiting(const Draft& draft, Object& unit, std::span<const Text> named) {
  if (!awaits_dependencies(unit)) return {};
  if (!std::ranges::equal(named, spec_of(unit).start->after)) {
    return invalid("after", "must repeat the unit's spec.start.after");
  }
  const auto can_succeed = [&](std::size_t, const Key& key, const Object* found) -> Result<> {
    const bool is_gone = found == nullptr || arrival_of(*found) > arrival_of(unit);
    if (!is_gone && outcome_of(status_of(*found)) != outcome::failed) return {};
    return fail(
        Code::Conflict,
        fmt::format("{} depends on {}, which {}", to_string(unit.key()), key.name.view(),
                    is_gone ? "was deleted; submit it anew" : "has failed; retry that first"));
  };
  return await_unfinished(draft, unit, awaited_places(status_of(unit).progress->awaited),
                          can_succeed);
}

void end_first_decided_wait(Draft& draft) {
  const Dependencies::Wait wait = draft.books().dependencies().first_decided();
  const ObjectPtr dependent = draft.books().objects().find(wait.dependent);
  Object next = *dependent;
  // It is about to go too, and would be undeleted as a failure.
  if (!wait.dependency && draft.books().is_terminating(next.key().ns) &&
      can_go(next, draft.books())) {
    draft.remove(*dependent, std::move(next));
    return;
  }
  if (!wait.dependency || outcome_of(status_of(*wait.dependency)) != outcome::succeeded) {
    const Text& name = spec_of(next).start->after[wait.place];
    finish(next, {reason::dependency_failed, why_dependency_failed(name, wait.dependency.get())},
           draft.now().wall);
    draft.update(*dependent, std::move(next), Cause::Finished);
    return;
  }
  std::string bits = status_of(next).progress->awaited.str();
  char& byte = bits[wait.place / CHAR_BIT];
  byte = static_cast<char>(byte & ~bit_of_place(wait.place));
  set_awaited(next, std::move(bits));
  const Cause cause = awaits_dependencies(next) ? Cause::Bookkeeping : Cause::Requeued;
  draft.update(*dependent, std::move(next), cause);
}

}  // namespace sluice
