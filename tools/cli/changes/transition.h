#pragma once

#include <string_view>
#include <vector>

#include "tools/cli/changes/choice.h"

namespace sluice::cli {

// One action on each of the named objects, in one transaction; or on each of a selection.
struct Transition {
  Choice choice;
  Precondition only_if;
  WriteStyle style;
  Action action;

  Result<> check(const Invocation& invocation) const;
  // Prints the results. `verb` says what has happened to an object that was updated.
  Result<api::Receipt> perform_on(client::Client& client, const std::vector<Key>& keys,
                                  std::string_view verb) const;
};

// With `selects` it takes a selection in place of names.
std::vector<Option> transition_options(Transition& transition, bool selects);

}  // namespace sluice::cli
