#include "net/service/node/differences.h"

#include <fmt/core.h>

#include "storage/codec/json/objects.h"

namespace sluice::service {
namespace {

using codec::Json;

void add_differences(const std::string& path, const Json& before, const Json& after,
                     std::string& text) {
  if (before == after) return;
  if (!before.is_object() || !after.is_object()) {
    const auto spell = [](const Json& value) {
      return value.is_null() ? "unset" : to_string(value);
    };
    text += fmt::format("{}{} from {} to {}", text.empty() ? "" : "; ", path, spell(before),
                        spell(after));
    return;
  }
  const auto compare = [&](const Text& name) {
    add_differences((path.empty() ? "" : path + ".") + name.str(), before[name], after[name], text);
  };
  for (const Json::Member& member : before.members()) compare(member.name);
  for (const Json::Member& member : after.members()) {
    if (before.find(member.name) == nullptr) compare(member.name);
  }
}

Json spec_as_json(const Object& object) {
  Json spec = codec::to_json(object).take("spec");
  return spec.is_null() ? Json::object() : spec;
}

}  // namespace

std::string describe_differences(const Object& before, const Object& after) {
  std::string text;
  add_differences("", spec_as_json(before), spec_as_json(after), text);
  return text;
}

}  // namespace sluice::service
