#include "tools/cli/names.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/model/syntax.h"
#include "net/tls/files.h"
#include "tools/command/output.h"

namespace sluice::cli {
namespace {

// The word that sluice itself uses for the kind.
std::string kind_word(Kind kind) {
  return kind == Kind::Unit ? "unit" : lower_case(info(kind).name);
}

std::string kind_plural(Kind kind) {
  return kind == Kind::Unit ? "units" : std::string(info(kind).plural);
}

std::optional<Kind> find_kind(std::string_view word) {
  // As kubectl has it: KIND, KIND.GROUP or KIND.VERSION.GROUP.
  const bool has_group = word.find('.') != std::string_view::npos;
  std::string wanted = lower_case(take_until(word, '.'));
  std::string_view unversioned = word;
  if (word.starts_with("v1")) take_until(unversioned, '.');
  std::erase(wanted, '-');
  if (wanted.empty()) return std::nullopt;
  if (wanted == "check" || wanted == "checks") wanted = kind_word(Kind::AdmissionCheck);
  for (const KindInfo& kind : all_kinds()) {
    if (has_group && (unversioned.empty() || unversioned != kind.group)) continue;
    if (wanted == kind_word(kind.kind) || wanted == kind_plural(kind.kind) ||
        wanted == lower_case(kind.name) || wanted == kind.plural ||
        std::ranges::find(kind.short_names, wanted) != kind.short_names.end()) {
      return kind.kind;
    }
  }
  return std::nullopt;
}

template <class T>
Result<T> as_usage(Result<T> parsed) {
  if (!parsed) return usage_error(parsed.error().message);
  return parsed;
}

}  // namespace

Result<Kind> parse_kind(std::string_view word) {
  if (const std::optional<Kind> kind = find_kind(word)) return *kind;
  std::vector<std::string> plurals{"queues"};
  std::vector<std::string> words{"queue", "flavor", "flavors", "workload", "workloads"};
  for (const KindInfo& kind : all_kinds()) {
    if (kind.kind != Kind::LocalQueue) plurals.push_back(kind_plural(kind.kind));
    words.push_back(kind_word(kind.kind));
    words.push_back(kind_plural(kind.kind));
  }
  words.emplace_back("queues");
  std::ranges::sort(plurals);
  return usage_error(fmt::format("unknown kind {}{}; the kinds are {}", quote(word),
                                 suggestion(word, {words.begin(), words.end()}),
                                 join(plurals, ", ")));
}

std::string short_reference(const Key& key) { return kind_word(key.kind) + '/' + key.name.str(); }

Key key_in(Kind kind, const Text& ns, const Text& name) {
  return {kind, info(kind).namespaced ? ns : Text(), name};
}

Result<std::vector<Key>> Targets::keys(Kind bare) const {
  const std::optional<Kind> leading = words.size() > 1 ? find_kind(words.front()) : std::nullopt;
  std::vector<Key> found;
  for (std::string_view word : std::span(words).subspan(leading ? 1 : 0)) {
    Result<Kind> kind = word.find('/') == std::string_view::npos
                            ? leading.value_or(bare)
                            : parse_kind(take_until(word, '/'));
    // Messages name a unit as team/train, which invites typing that.
    if (!kind) kind.error().message += "; a namespace is given with -n";
    SLUICE_TRY(kind);
    if (word.empty()) return usage_error("a name is empty");
    found.push_back(key_in(*kind, ns, word));
  }
  return found;
}

Result<Key> Targets::one_key(Kind bare) const {
  const Result<std::vector<Key>> all = keys(bare);
  SLUICE_TRY(all);
  if (all->size() == 1) return all->front();
  if (words.size() == 2 && words.front().find('/') == std::string::npos) {
    SLUICE_TRY(parse_kind(words.front()));
  }
  return usage_error("exactly one object must be named");
}

Option targets_option(std::vector<std::string>& words) {
  return {"", "NAME", "Units; or KIND NAME..., or KIND/NAME", into(words),
          Use::RepeatedAtLeastOnce};
}

Option target_option(Targets& targets) {
  return {"", "NAME", "A unit; or KIND NAME, or KIND/NAME", into(targets.words),
          Use::RepeatedAtLeastOnce};
}

Option namespace_option(Text& ns) {
  return {"-n,--namespace", "NAME",
          "The namespace (default: $SLUICE_NAMESPACE, your only one, or default)",
          [&ns](std::string_view name) -> Result<> {
            // An empty one would select every namespace.
            if (name.empty()) return usage_error("must not be empty");
            ns = name;
            return {};
          }};
}

bool Selection::narrows() const {
  return !queue.empty() || !labels.empty() || !fields.empty() || phase || !outcome.empty() || mine;
}

Result<Filter> Selection::filter(std::string_view kind_word) const {
  Filter wanted{.queue = queue};
  if (kind_word != "all") {
    Result<Kind> kind = parse_kind(kind_word);
    if (!kind) kind.error().message += "; one unit is `unit NAME`";
    SLUICE_TRY(kind);
    wanted.kind = *kind;
  }
  const bool is_in_namespace = wanted.kind ? info(*wanted.kind).namespaced : names_namespace;
  if (is_in_namespace && !all_namespaces) wanted.ns = ns;
  if (wanted.kind != Kind::Unit && (phase || !queue.empty() || !outcome.empty())) {
    return usage_error("--queue, --phase and --outcome select units only");
  }
  if (wanted.kind != Kind::Unit && mine) return usage_error("--mine selects units only");
  const Result<LabelSelector> selector = as_usage(parse_label_selector(labels));
  SLUICE_TRY(selector);
  wanted.labels = *selector;
  // Settings have only the fields that every kind has.
  const auto requirements =
      as_usage(parse_field_selector(wanted.kind.value_or(Kind::Settings), fields));
  SLUICE_TRY(requirements);
  wanted.fields = *requirements;
  if (phase) wanted.fields.push_back({Field::Phase, to_string(*phase)});
  if (!outcome.empty()) wanted.fields.push_back({Field::Outcome, outcome});
  return wanted;
}

std::vector<Option> selection_options(Selection& selection) {
  Option in_namespace = namespace_option(selection.ns);
  in_namespace.read = [&selection, read = in_namespace.read](std::string_view name) {
    selection.names_namespace = true;
    return read(name);
  };
  return {
      in_namespace,
      {"-A,--all-namespaces", "", "In every namespace", into(selection.all_namespaces)},
      {"-q,--queue", "NAME", "Only the units of this local queue", into(selection.queue)},
      {"--mine", "", "Only the units that you own", into(selection.mine)},
      {"--phase", "PHASE", "Only the units in this phase, such as pending",
       [&selection](std::string_view word) {
         return into_choice(selection.phase.emplace(), phase_words())(word);
       }},
      {"--outcome", "OUTCOME", "Only the finished units that have succeeded, or failed",
       [&selection](std::string_view word) {
         const std::vector words{outcome::succeeded, outcome::failed};
         return choose(word, words).map([&](std::size_t at) { selection.outcome = words[at]; });
       }},
      {"-l,--selector", "LABELS", "By labels, as in team=a,tier!=low", into(selection.labels)},
      {"--field-selector", "FIELDS", "By fields, as in status.admission.clusterQueue=gpus",
       into(selection.fields)},
  };
}

Reader pairs_reader(std::string example,
                    std::function<Result<>(std::string_view name, std::string_view value)> take) {
  return [form = std::move(example), accept = std::move(take)](std::string_view text) -> Result<> {
    do {
      const std::string_view pair = take_until(text, ',');
      const std::size_t equals = pair.find('=');
      if (equals == 0 || equals == std::string_view::npos) {
        return usage_error(fmt::format("{} must be of the form {}", quote(pair), form));
      }
      SLUICE_TRY(accept(trim(pair.substr(0, equals)), trim(pair.substr(equals + 1))));
    } while (!text.empty());
    return {};
  };
}

Reader into_quantities(List<ResourceQuantity>& quantities) {
  return pairs_reader(
      "cpu=2,memory=8Gi", [&](std::string_view name, std::string_view text) -> Result<> {
        const std::optional<Decimal> value = parse_decimal(text);
        if (!value || value->nanos < 0) {
          return usage_error(
              fmt::format("{} for {} must be a quantity of 0 or more, such as 2, 500m or 32Gi",
                          quote(text), name));
        }
        if (find_named(quantities, name) != nullptr)
          return usage_error(quote(name) + " is given more than once");
        quantities.push_back({name, Quantity{text}});
        return {};
      });
}

Reader into_file_content(Text& bytes) {
  return [&bytes](std::string_view path) {
    return tls::read_file(std::string(path)).map([&](const tls::File& file) { bytes = file.text; });
  };
}

Reader into_as_of(api::AsOf& as_of) {
  return [&as_of](std::string_view text) -> Result<> {
    if (const std::optional<std::int64_t> revision = parse_integer(text);
        revision && *revision >= 0) {
      as_of = static_cast<Revision>(*revision);
    } else if (const std::optional<Timestamp> time = parse_timestamp(text)) {
      as_of = *time;
    } else if (const std::optional<Duration> ago = parse_duration(text)) {
      as_of = wall_time() - *ago;
    } else {
      return usage_error(quote(text) +
                         " must be a revision, a time such as 2026-01-31T09:00:00Z, "
                         "or how long ago, such as 10m");
    }
    return {};
  };
}

Result<api::ConditionGoal> parse_condition(std::string_view text) {
  const bool has_status = text.find('=') != std::string_view::npos;
  api::ConditionGoal goal{take_until(text, '=')};
  if (goal.type.empty()) return usage_error("the condition needs a type, such as PodsReady");
  if (has_status) SLUICE_TRY(into_choice(goal.status, truth_words())(text));
  return goal;
}

const std::vector<std::string_view>& phase_words() {
  static const std::vector<std::string_view> words{
      to_string(Phase::Pending),  to_string(Phase::Reserved), to_string(Phase::Admitted),
      to_string(Phase::Evicting), to_string(Phase::Finished), to_string(Phase::Inactive)};
  return words;
}

const std::vector<std::string_view>& truth_words() {
  static const std::vector<std::string_view> words{"False", "True", "Unknown"};
  return words;
}

const std::vector<std::string_view>& verdict_words() {
  static const std::vector<std::string_view> words{"Pending", "Ready", "Retry", "Rejected"};
  return words;
}

Timestamp wall_time() { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }

std::int32_t whole_seconds(Duration duration) {
  const std::int64_t seconds = std::chrono::ceil<std::chrono::seconds>(duration).count();
  return static_cast<std::int32_t>(
      std::min<std::int64_t>(seconds, std::numeric_limits<std::int32_t>::max()));
}

}  // namespace sluice::cli
