#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "tools/cli/changes/batches.h"
#include "tools/cli/names.h"

// The commands that take either names or a selection.
namespace sluice::cli {

struct Choice {
  std::vector<std::string> words;  // Names; or with a selection, at most a kind.
  Selection selection;
  bool all = false;

  bool selects() const { return all || selection.narrows(); }
  // Refuses what could be taken for more than was meant. Call it before the two below.
  Result<> check(const Invocation& invocation) const;

  Result<std::vector<Key>> keys() const;                      // Unless it selects.
  Result<Filter> filter(const Invocation& invocation) const;  // If it does.
};

std::vector<Option> choice_options(Choice& choice);

// Steps are taken from the lowest. Admission runs between transactions, so their order matters.
using Rank = std::tuple<int, std::int64_t, std::int64_t>;
Rank first_in_line_first(const Object& unit);
Rank oldest_first(const Object& unit);  // A unit is younger than those that it depends on.
// No freed quota goes to a unit that is about to go itself, and none fails for a dependency.
Rank waiting_and_youngest_first(const Object& unit);

// What a command does to each object of a selection.
struct BulkRule {
  std::string_view verb;  // For an object that it has updated.
  std::function<Action(const Object&)> action_on;
  std::function<bool(const Object&)> applies_to;
  std::string_view skipped_as;  // The state of those that it does not apply to.
  Rank (*rank_of)(const Object& unit) = nullptr;
};

// The objects that matched at one revision, and that the rule applies to.
struct Chosen {
  Filter filter;
  std::vector<Step> steps;
  std::map<Phase, std::size_t> phases;  // Of the units.
  std::size_t skipped = 0;
};

Result<Chosen> choose_objects(client::Client& client, const Filter& filter, const BulkRule& rule);

// Leaves out what has ceased to match since. Calls `done` if it has changed anything,
// also if it then fails.
Result<> change_chosen(client::Client& client, Chosen chosen, const BulkRule& rule,
                       const WriteStyle& style, const std::function<void(Revisions)>& done = {});

// Calls `visit` for the matching objects of one revision, and keeps only a page of them.
Result<> each_listed(client::Client& client, const Filter& filter,
                     const std::function<void(const Object&)>& visit);

bool has_failed_for_dependency(const Object& unit);

}  // namespace sluice::cli
