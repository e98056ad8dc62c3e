#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "engine/model/list.h"
#include "engine/model/text.h"

namespace sluice {

struct Label {
  Text name;
  Text value;

  bool operator==(const Label&) const = default;
};

// A JSON object of strings, sorted by name: labels, annotations and the like.
using Labels = List<Label>;

const Text* find_label(const Labels& labels, std::string_view name);
void set_label(Labels& labels, const Text& name, const Text& value);
std::string format_labels(const Labels& labels);  // "team=a,tier=low"

// Gt and Lt occur in node affinity only.
enum class Operator : std::uint8_t { In, NotIn, Exists, DoesNotExist, Gt, Lt };

struct Requirement {
  Text key;
  Operator op = Operator::In;
  List<Text> values;

  bool operator==(const Requirement&) const = default;
};

// An empty selector matches everything.
struct LabelSelector {
  Labels match_labels;
  List<Requirement> match_expressions;

  bool operator==(const LabelSelector&) const = default;
};

// A requirement whose values do not suit its operator matches nothing.
bool matches(const Requirement& requirement, const Labels& labels);
bool matches(const LabelSelector& selector, const Labels& labels);

}  // namespace sluice
