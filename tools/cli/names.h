#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/model/quantity.h"
#include "net/protocol/api.h"
#include "tools/command/command.h"

// How objects and values are spelt on the command line. Errors are usage errors.
namespace sluice::cli {

// By its name, plural or short name in any case, or by sluice's own word: "unit", "cluster-queue".
// Its API group may follow, as kubectl prints it.
Result<Kind> parse_kind(std::string_view word);

// `unit/train`, which Targets reads back.
std::string short_reference(const Key& key);

// The objects that a command is about: `NAME...`, `KIND NAME...` or `KIND/NAME...`.
struct Targets {
  std::vector<std::string> words;
  Text ns = default_namespace;

  // A bare name is of the kind `bare`.
  Result<std::vector<Key>> keys(Kind bare = Kind::Unit) const;
  Result<Key> one_key(Kind bare = Kind::Unit) const;
};

Key key_in(Kind kind, const Text& ns, const Text& name);  // Drops `ns` if the kind has none.

Option targets_option(std::vector<std::string>& words);
Option target_option(Targets& targets);  // For one_key().
Option namespace_option(Text& ns);

// Which objects to list or to watch.
struct Selection {
  Text ns = default_namespace;
  bool names_namespace = false;
  bool all_namespaces = false;
  Text queue;
  std::string labels;
  std::string fields;
  std::optional<Phase> phase;
  Text outcome;
  bool mine = false;

  bool narrows() const;  // By more than the namespace.
  // `kind_word` may also be "all". It leaves `mine` to filter_for().
  Result<Filter> filter(std::string_view kind_word) const;
};

std::vector<Option> selection_options(Selection& selection);

// Calls `take` for each of "a=1,b=2". `example` shows the form in the error.
Reader pairs_reader(std::string example,
                    std::function<Result<>(std::string_view name, std::string_view value)> take);
// "cpu=8,memory=32Gi", appended in that order.
Reader into_quantities(List<ResourceQuantity>& quantities);
// The bytes of the named file, exactly as they are.
Reader into_file_content(Text& bytes);
// A revision, an RFC 3339 time, or a duration that says how long ago.
Reader into_as_of(api::AsOf& as_of);

// "PodsReady", which means True, or "PodsReady=False".
Result<api::ConditionGoal> parse_condition(std::string_view text);

const std::vector<std::string_view>& phase_words();  // In the order of each enumeration.
const std::vector<std::string_view>& truth_words();
const std::vector<std::string_view>& verdict_words();

Timestamp wall_time();
std::int32_t whole_seconds(Duration duration);  // Rounded up; it saturates.

}  // namespace sluice::cli
