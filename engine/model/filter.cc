#include "engine/model/filter.h"

#include <fmt/core.h>

#include <algorithm>
#include <string>

#include "engine/model/syntax.h"

namespace sluice {
namespace {

struct SelectableField {
  std::string_view path;
  Field field;
  std::optional<Kind> kind;               // Absent if every kind has it.
  std::string_view path_in_events_group;  // If it differs there.
};
constexpr SelectableField selectable_fields[] = {
    {"metadata.name", Field::Name},
    {"metadata.namespace", Field::Namespace},
    {"metadata.owner", Field::Owner, Kind::Unit},
    {"spec.queueName", Field::QueueName, Kind::Unit},
    {"status.admission.clusterQueue", Field::ClusterQueue, Kind::Unit},
    {"status.phase", Field::Phase, Kind::Unit},
    {"status.outcome", Field::Outcome, Kind::Unit},
    {"status.phase", Field::Phase, Kind::Namespace},
    {"involvedObject.name", Field::InvolvedName, Kind::Event, "regarding.name"},
    {"involvedObject.namespace", Field::InvolvedNamespace, Kind::Event, "regarding.namespace"},
    {"involvedObject.kind", Field::InvolvedKind, Kind::Event, "regarding.kind"},
    {"involvedObject.uid", Field::InvolvedUid, Kind::Event, "regarding.uid"},
    {"involvedObject.apiVersion", Field::InvolvedApiVersion, Kind::Event, "regarding.apiVersion"},
    {"involvedObject.resourceVersion", Field::InvolvedResourceVersion, Kind::Event,
     "regarding.resourceVersion"},
    {"involvedObject.fieldPath", Field::InvolvedFieldPath, Kind::Event, "regarding.fieldPath"},
    {"reportingComponent", Field::EventReporter, Kind::Event, "reportingController"},
    {"reason", Field::EventReason, Kind::Event},
    {"type", Field::EventType, Kind::Event},
};

std::string_view unit_field(const Object& unit, Field field) {
  const Box<Admission>& admission = unit.status_as<UnitStatus>().admission;
  if (field == Field::QueueName) return unit.spec_as<UnitSpec>().queue_name;
  if (field == Field::ClusterQueue && admission) return admission->cluster_queue;
  if (field == Field::Owner) return unit.metadata().owner;
  if (field == Field::Outcome) return outcome_of(unit.status_as<UnitStatus>());
  return field == Field::Phase ? to_string(phase_of(unit)) : "";
}

std::string_view event_field(const EventSpec& event, Field field) {
  switch (field) {
    case Field::InvolvedName:
      return event.involved_object.name;
    case Field::InvolvedNamespace:
      return event.involved_object.ns;
    case Field::InvolvedKind:
      return event.involved_object.kind;
    case Field::InvolvedUid:
      return event.involved_object.uid;
    case Field::InvolvedApiVersion:
      return event.involved_object.api_version;
    case Field::InvolvedResourceVersion:
      return event.involved_object.resource_version;
    case Field::InvolvedFieldPath:
      return event.involved_object.field_path;
    case Field::EventReporter:
      return event.reporting_component;
    case Field::EventReason:
      return event.reason;
    case Field::EventType:
      return event.type;
    default:
      return "";
  }
}

// Empty if the object has no such field.
std::string_view field_value(const Object& object, Field field) {
  if (field == Field::Name) return object.key().name;
  if (field == Field::Namespace) return object.key().ns;
  if (object.kind() == Kind::Unit) return unit_field(object, field);
  if (object.kind() == Kind::Event) return event_field(*object.spec_as<Box<EventSpec>>(), field);
  if (object.kind() != Kind::Namespace || field != Field::Phase) return "";
  return object.metadata().deletion_time ? "Terminating" : "Active";
}

// Reads requirements such as `a=b`, `a!=b`, `a`, `!a`, `a in (b,c)`, `a notin (b)` and `a>1`.
class LabelSelectorParser {
 public:
  explicit LabelSelectorParser(std::string_view text) : rest_(trim(text)) {}

  Result<LabelSelector> parse() {
    LabelSelector selector;
    if (rest_.empty()) return selector;
    do {
      Requirement& requirement = selector.match_expressions.push_back({});
      SLUICE_TRY(read_requirement(requirement));
    } while (take(","));
    if (!rest_.empty()) return expected("a comma");
    return selector;
  }

 private:
  Result<> read_requirement(Requirement& requirement) {
    const bool negated = take("!");
    SLUICE_TRY(read_word(requirement.key, "key", syntax::qualified_name));
    if (negated || rest_.empty() || rest_.starts_with(',')) {
      requirement.op = negated ? Operator::DoesNotExist : Operator::Exists;
      return {};
    }
    if (take("in")) return read_set(requirement, Operator::In);
    if (take("notin")) return read_set(requirement, Operator::NotIn);
    if (take("==") || take("=")) return read_value(requirement, Operator::In);
    if (take("!=")) return read_value(requirement, Operator::NotIn);
    if (take(">")) return read_bound(requirement, Operator::Gt);
    if (take("<")) return read_bound(requirement, Operator::Lt);
    return expected("one of =, ==, !=, in, notin, > and <");
  }

  Result<> read_set(Requirement& requirement, Operator op) {
    if (!take("(")) return expected("(");
    do {
      SLUICE_TRY(read_value(requirement, op));
    } while (take(","));
    if (!take(")")) return expected("a comma or )");
    return {};
  }

  Result<> read_bound(Requirement& requirement, Operator op) {
    SLUICE_TRY(read_value(requirement, op));
    if (parse_integer(requirement.values.front())) return {};
    return refuse("> and < must be followed by a whole number");
  }

  Result<> read_value(Requirement& requirement, Operator op) {
    requirement.op = op;
    return read_word(requirement.values.push_back({}), "value", syntax::label_value);
  }

  Result<> read_word(Text& word, std::string_view role, const Syntax& shape) {
    word = rest_.substr(0, rest_.find_first_of("=!(),<> \t\r\n"));
    take(word);
    if (shape.allows(word)) return {};
    return refuse(fmt::format("the {} {} must be {}", role, quote(word), shape.rule));
  }

  bool take(std::string_view token) {
    const bool found = take_prefix(rest_, token);
    rest_ = trim(rest_);
    return found;
  }

  tl::unexpected<Error> expected(std::string_view what) const {
    return refuse(fmt::format("expected {} at {}", what, rest_.empty() ? "the end" : quote(rest_)));
  }

  static tl::unexpected<Error> refuse(std::string_view why) {
    return fail(Code::Malformed, fmt::format("invalid label selector: {}", why));
  }

  std::string_view rest_;
};

Result<Field> find_selectable_field(Kind kind, std::string_view path, bool events_group) {
  std::string known;
  for (const SelectableField& field : selectable_fields) {
    if (field.kind.value_or(kind) != kind) continue;
    const bool is_renamed = events_group && !field.path_in_events_group.empty();
    const std::string_view name = is_renamed ? field.path_in_events_group : field.path;
    if (name == path) return field.field;
    known += fmt::format("{}{}", known.empty() ? "" : ", ", name);
  }
  return fail(Code::Malformed,
              fmt::format("field label not supported: {} (only {})", quote(path), known));
}

// Up to the next comma. A backslash protects a comma, an equals sign or itself.
Result<std::string> take_field_value(std::string_view& text) {
  std::string value;
  while (!text.empty() && !take_prefix(text, ",")) {
    const bool escaped = take_prefix(text, "\\");
    if (escaped ? text.find_first_of("\\,=") != 0 : text.starts_with('=')) {
      return fail(
          Code::Malformed,
          R"(invalid field selector: in a value, write \, for a comma, \= for = and \\ for \)");
    }
    value += text.front();
    text.remove_prefix(1);
  }
  return value;
}

}  // namespace

bool matches(const Filter& filter, const Object& object) {
  if (filter.kind && *filter.kind != object.kind()) return false;
  if (!filter.ns.empty() && filter.ns != object.key().ns) return false;
  if (!filter.queue.empty() && filter.queue != field_value(object, Field::QueueName)) return false;
  return matches(filter.labels, object.metadata().labels) &&
         std::ranges::all_of(filter.fields, [&](const FieldRequirement& wanted) {
           return (wanted.value == field_value(object, wanted.field)) != wanted.negated;
         });
}

Result<LabelSelector> parse_label_selector(std::string_view text) {
  return LabelSelectorParser(text).parse();
}

Result<List<FieldRequirement>> parse_field_selector(Kind kind, std::string_view text,
                                                    bool events_group) {
  List<FieldRequirement> requirements;
  while (!text.empty()) {
    if (take_prefix(text, ",")) continue;
    const std::string_view path = text.substr(0, text.find_first_of("=!,"));
    text.remove_prefix(path.size());
    const bool negated = take_prefix(text, "!=");
    if (!negated && !take_prefix(text, "==") && !take_prefix(text, "=")) {
      return fail(
          Code::Malformed,
          fmt::format("invalid field selector: expected =, == or != after {}", quote(path)));
    }
    const Result<Field> field = find_selectable_field(kind, trim(path), events_group);
    SLUICE_TRY(field);
    const Result<std::string> value = take_field_value(text);
    SLUICE_TRY(value);
    requirements.push_back({*field, *value, negated});
  }
  return requirements;
}

}  // namespace sluice
