#include "engine/model/labels.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/model/sorted.h"
#include "engine/model/syntax.h"

namespace sluice {
namespace {

bool passes_bound(const Requirement& requirement, const Text& value) {
  if (requirement.values.size() != 1) return false;
  const std::optional<std::int64_t> found = parse_integer(value);
  const std::optional<std::int64_t> bound = parse_integer(requirement.values.front());
  if (!found || !bound) return false;
  return requirement.op == Operator::Gt ? *found > *bound : *found < *bound;
}

}  // namespace

const Text* find_label(const Labels& labels, std::string_view name) {
  const Label* found = find_named(labels, name);
  return found == nullptr ? nullptr : &found->value;
}

void set_label(Labels& labels, const Text& name, const Text& value) {
  // Copied first, since either may point into the list.
  Label label{name, value};
  sorted_entry(labels, label.name).value = std::move(label.value);
}

bool matches(const Requirement& requirement, const Labels& labels) {
  const Text* value = find_label(labels, requirement.key);
  const List<Text>& values = requirement.values;
  const bool listed = value != nullptr && std::ranges::find(values, *value) != values.end();
  switch (requirement.op) {
    case Operator::In:
      return listed;
    case Operator::NotIn:
      return !values.empty() && !listed;
    case Operator::Exists:
      return values.empty() && value != nullptr;
    case Operator::DoesNotExist:
      return values.empty() && value == nullptr;
    case Operator::Gt:
    case Operator::Lt:
      return value != nullptr && passes_bound(requirement, *value);
  }
  return false;
}

bool matches(const LabelSelector& selector, const Labels& labels) {
  const auto present = [&](const Label& wanted) {
    const Text* value = find_label(labels, wanted.name);
    return value != nullptr && *value == wanted.value;
  };
  const auto met = [&](const Requirement& requirement) { return matches(requirement, labels); };
  return std::ranges::all_of(selector.match_labels, present) &&
         std::ranges::all_of(selector.match_expressions, met);
}

std::string format_labels(const Labels& labels) {
  std::string text;
  for (const Label& label : labels) {
    text += fmt::format("{}{}={}", text.empty() ? "" : ",", label.name.view(), label.value.view());
  }
  return text;
}

}  // namespace sluice
