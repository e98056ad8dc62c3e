// Label selectors and field selectors.

#include <fmt/format.h>

#include <algorithm>

#include "engine/model/filter.h"
#include "tests/fuzz/properties.h"
#include "tests/fuzz/sandbox.h"
#include "tests/fuzz/targets.h"

namespace sluice::fuzz {
namespace {

std::string spelling_of(const Requirement& requirement) {
  const std::vector<std::string_view> all(requirement.values.begin(), requirement.values.end());
  const std::string values = fmt::format("{}", fmt::join(all, " , "));
  std::string key = requirement.key.str();
  switch (requirement.op) {
    case Operator::In:
      return key + " in (" + values + ")";
    case Operator::NotIn:
      return key + " notin (" + values + ")";
    case Operator::Exists:
      return key;
    case Operator::DoesNotExist:
      return "! " + key;
    case Operator::Gt:
      return key + " > " + values;
    case Operator::Lt:
      return key + " < " + values;
  }
  return {};
}

void check_meaning(const Requirement& requirement) {
  const Operator op = requirement.op;
  const Text value = requirement.values.empty() ? Text() : requirement.values.back();
  require(matches(requirement, {{requirement.key, value}}) ==
              (op == Operator::In || op == Operator::Exists),
          "a requirement judges its own value");
  require(matches(requirement, {}) == (op == Operator::NotIn || op == Operator::DoesNotExist),
          "only a negation matches a missing label");
}

bool read_label_selector(std::string_view text) {
  const Result<LabelSelector> selector = parse_label_selector(text);
  if (!accepted(selector)) return false;
  std::string spelt;
  for (const Requirement& requirement : selector->match_expressions) {
    check_meaning(requirement);
    spelt += (spelt.empty() ? "" : ", ") + spelling_of(requirement);
  }
  require(parse_label_selector(spelt) == *selector, "another spelling means the same", spelt);
  return true;
}

bool read_field_selector(Kind kind, std::string_view text) {
  const auto fields = parse_field_selector(kind, text);
  if (!accepted(fields)) return false;
  const auto twice = require_ok(parse_field_selector(kind, fmt::format("{0},{0}", text)),
                                "selectors can be joined");
  require(twice.size() == 2 * fields->size() &&
              std::equal(fields->begin(), fields->end(), twice.begin()),
          "joined selectors keep their requirements");
  for (const FieldRequirement& field : *fields) {
    const Filter wanted{.fields = {field}};
    const Filter opposite{.fields = {{field.field, field.value, !field.negated}}};
    for (const ObjectPtr& object : site()) {
      require(matches(wanted, *object) != matches(opposite, *object), "!= is the opposite of =");
    }
  }
  return true;
}

bool fuzz_selectors(std::string_view input) {
  bool any = read_label_selector(input);
  for (const Kind kind : {Kind::Unit, Kind::Event}) any |= read_field_selector(kind, input);
  return any;
}

Inputs selector_seeds() {
  return {"a=b,c==d,e!=", "example.com/team in (a, b),tier notin (c),!gone,here", "size>1,size<20",
          "metadata.name=running,status.phase!=pending,status.admission.clusterQueue==a",
          R"(involvedObject.kind=Workload,reason=a\,b\=c\\)"};
}

}  // namespace

const Target selectors_target{"selectors", fuzz_selectors, selector_seeds};

}  // namespace sluice::fuzz
