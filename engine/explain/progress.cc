#include "engine/explain/progress.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/explain/wording.h"
#include "engine/model/reasons.h"
#include "engine/model/syntax.h"

namespace sluice::explain {
namespace {

// "a (admitted), b (pending) and 3 more"
std::string list_dependencies(const Books& books, const Object& unit) {
  const std::vector<std::size_t> places = awaited_places(status_of(unit).progress->awaited);
  const std::size_t shown = std::min(places.size(), units_listed_max);
  std::string text;
  for (const std::size_t place : std::span(places).first(shown)) {
    const Text& name = spec_of(unit).start->after[place];
    const ObjectPtr& found = books.objects().find({Kind::Unit, unit.key().ns, name});
    text += fmt::format("{}{} ({})", text.empty() ? "" : ", ", name.view(),
                        found ? to_string(phase_of(*found)) : "deleted");
  }
  return shown == places.size() ? text : fmt::format("{} and {} more", text, places.size() - shown);
}

}  // namespace

void add_progress(const Inquiry& inquiry, const Books& books, const Object& unit,
                  Diagnosis& found) {
  const UnitProgress& progress = progress_of(status_of(unit));
  // As the cause if it is the reason, and otherwise as a note.
  const auto tell = [&](std::string_view why, std::string sentence) {
    (found.reason == why ? found.cause : found.notes.emplace_back()) = std::move(sentence);
  };
  if (is_pending(unit) && awaits_dependencies(unit)) {
    tell(reason::waiting_for_dependencies,
         fmt::format("It waits for the success of {}.", list_dependencies(books, unit)));
  }
  if (is_pending(unit) && progress.delayed) {
    const Timestamp start = earliest_start(unit);
    tell(reason::delayed,
         fmt::format("It is delayed until {}, which is in {}.", format_timestamp(start),
                     format_age(std::max(start - inquiry.now.wall, Duration()))));
    if (found.reason == reason::delayed) found.needs_help = false;
  }
  if (progress.failed_attempts > 0 && !progress.errors.empty()) {
    found.notes.push_back(fmt::format("{} failed, the last with {}.",
                                      counted(progress.failed_attempts, "attempt"),
                                      quote(progress.errors.back().message)));
  }
  const Condition* end = find_true(conditions_of(unit), condition::finished);
  if (end != nullptr && end->reason == reason::dependency_failed) {
    found.notes.push_back(printable(end->message) + '.');
  }
}

}  // namespace sluice::explain
