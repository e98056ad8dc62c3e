#include "tools/cli/history/differences.h"

#include <fmt/core.h>

#include "engine/model/syntax.h"
#include "storage/codec/json/objects.h"
#include "tools/command/output.h"

namespace sluice::cli {
namespace {

using codec::Json;

constexpr std::size_t plain_value_bytes_max = 40;

// These only repeat that something has changed.
void drop_echoes(Json& document) {
  Json& metadata = document.edit("metadata");
  for (const char* name : {"resourceVersion", "generation", "deletionGracePeriodSeconds"})
    metadata.take(name);
  if (metadata["annotations"].is_object()) {
    metadata.edit("annotations").take("kubectl.kubernetes.io/last-applied-configuration");
  }
  if (!document["status"]["conditions"].is_array()) return;
  for (Json& condition : document.edit("status").edit("conditions").edit_items().edit()) {
    for (const char* name : {"lastTransitionTime", "observedGeneration"}) condition.take(name);
  }
}

enum class StatusPart : std::uint8_t { None, Conditions, All };

Json comparable(const Object& object, StatusPart part) {
  Json document = codec::to_json(object);
  drop_echoes(document);
  if (document["metadata"]["annotations"].members().empty()) {
    document.edit("metadata").take("annotations");
  }
  const Json status = document.take("status");
  if (part == StatusPart::All) document.set("status", status);
  if (part == StatusPart::Conditions)
    document.edit("status").set("conditions", status["conditions"]);
  return document;
}

std::vector<Difference> compare_objects(const Object& before, const Object& after,
                                        StatusPart part) {
  return codec::differences_between(comparable(before, part), comparable(after, part));
}

std::string shown_value(const Json& value) {
  if (value.is_null()) return "none";
  const std::string text = value.is_string() ? value.text().str() : codec::to_string(value);
  const bool is_plain = !text.empty() && text != "none" && text.size() <= plain_value_bytes_max &&
                        text.find_first_of(" ;") == std::string::npos;
  return is_plain ? text : quote(text);
}

}  // namespace

std::vector<Difference> definition_differences(const Object& before, const Object& after) {
  return compare_objects(before, after, StatusPart::None);
}

std::vector<Difference> differences_of(const Change& change) {
  if (!change.previous || change.type != ChangeType::Updated) return {};
  const bool is_unit = change.key().kind == Kind::Unit;
  StatusPart part = is_unit ? StatusPart::None : StatusPart::Conditions;
  if (change.cause == Cause::Counters || (change.cause == Cause::Updated && !change.redefines())) {
    part = StatusPart::All;
  }
  if (part == StatusPart::None && change.previous->definition == change.object->definition)
    return {};
  return compare_objects(*change.previous, *change.object, part);
}

std::string summarize(const std::vector<Difference>& differences, std::size_t shown_max) {
  std::vector<std::string> parts;
  for (const Difference& each : differences) {
    if (parts.size() == shown_max) {
      parts.push_back(
          fmt::format("and {} more, which -o wide shows", differences.size() - shown_max));
      break;
    }
    parts.push_back(
        fmt::format("{}: {} -> {}", each.path, shown_value(each.before), shown_value(each.after)));
  }
  return join(parts, "; ");
}

}  // namespace sluice::cli
