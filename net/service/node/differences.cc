#include "net/service/node/differences.h"

#include <fmt/core.h>

#include "storage/codec/json/differences.h"
#include "storage/codec/json/objects.h"

namespace sluice::service {
namespace {

using codec::Json;

Json spec_as_json(const Object& object) {
  Json spec = codec::to_json(object).take("spec");
  return spec.is_null() ? Json::object() : spec;
}

}  // namespace

std::string describe_differences(const Object& before, const Object& after) {
  const auto spell = [](const Json& value) { return value.is_null() ? "unset" : to_string(value); };
  std::string text;
  for (const codec::Difference& each :
       differences_between(spec_as_json(before), spec_as_json(after))) {
    text += fmt::format("{}{} from {} to {}", text.empty() ? "" : "; ", each.path,
                        spell(each.before), spell(each.after));
  }
  return text;
}

}  // namespace sluice::service
