// A backup holds all that was answered before it, whatever interrupted it or an earlier one. A
// restore gives exactly a state that the store had, under a new id and above every old revision.

#include <fmt/core.h>

#include <algorithm>

#include "tests/simulation/checkers/checkers.h"

namespace sluice::test {
namespace {

Breach check_restore(const Restore& restore, Revision backed_up, const History& history,
                     const Timeline& timeline) {
  if (!restore.found) return "a restore fails: " + to_string(restore.found.error());
  if (restore.asked ? restore.revision != *restore.asked : restore.revision < backed_up) {
    return fmt::format("a restore gives revision {}, not {}", number(restore.revision),
                       number(restore.asked.value_or(backed_up)));
  }
  if (restore.store_id == history.store_id || restore.found->head < history.head()) {
    return "a restored store can be taken for the old one";
  }
  const std::string difference = timeline.difference(restore.found->contents, restore.revision);
  return difference.empty() ? Breach() : "in a restored store, " + difference;
}

}  // namespace

Breach check_backups(const History& history, const Timeline& timeline) {
  Revision backed_up{};
  for (const auto& [asked, head] : history.backups) {
    if (!head) {
      const Code code = head.error().code;
      if (code == Code::Io || code == Code::OutcomeUnknown || code == Code::Unavailable) continue;
      return "a backup is refused: " + to_string(head.error());
    }
    for (const Request& request : history.requests) {
      const Reply* reply = request.success();
      if (reply == nullptr || request.answered > asked || reply->revision <= *head) continue;
      return fmt::format("a backup ends at revision {}, before {}", number(*head), request.name());
    }
    backed_up = std::max(backed_up, *head);
  }
  return history.restore ? check_restore(*history.restore, backed_up, history, timeline) : Breach();
}

}  // namespace sluice::test
