#include "engine/model/large_fields.h"

namespace sluice {
namespace {

// A smaller field is not worth a read.
constexpr std::size_t large_field_bytes_min = 256;

bool is_large(const Text& field) { return field.size() >= large_field_bytes_min; }

const Text* result_in(const Object& object) {
  const auto* status = std::get_if<UnitStatus>(&object.status);
  const bool has = status != nullptr && status->progress && !status->progress->result.empty();
  return has ? &status->progress->result : nullptr;
}

// These two visit the same fields in the same order, which is stored.
template <class Visit>
void visit_fields(const Object& object, Visit visit) {
  const auto* spec = std::get_if<UnitSpec>(&object.definition->spec);
  if (spec == nullptr) return;
  visit(spec->payload);
  for (const PodSet& pod_set : spec->pod_sets) visit(pod_set.pod.json);
  if (const Text* const result = result_in(object)) visit(*result);
}

// `replacement` is given a field and its number, and returns an optional text.
template <class Replacement>
void replace_fields(Object& unit, Replacement replacement) {
  const auto spec = [&]() -> const UnitSpec& { return unit.spec_as<UnitSpec>(); };
  if (std::optional<Text> text = replacement(spec().payload, 0)) {
    unit.edit_spec<UnitSpec>().payload = *std::move(text);
  }
  for (std::size_t set = 0; set < spec().pod_sets.size(); ++set) {
    if (std::optional<Text> text = replacement(spec().pod_sets[set].pod.json, set + 1)) {
      unit.edit_spec<UnitSpec>().pod_sets.edit()[set].pod.json = *std::move(text);
    }
  }
  const Text* const result = result_in(unit);
  if (result == nullptr) return;
  if (std::optional<Text> text = replacement(*result, spec().pod_sets.size() + 1)) {
    unit.edit_status<UnitStatus>().progress.edit().result = *std::move(text);
  }
}

std::size_t large_bytes(const Object& object, bool on_disk) {
  std::size_t bytes = 0;
  visit_fields(object, [&](const Text& field) {
    if (is_large(field) && field.is_on_disk() == on_disk) bytes += field.size();
  });
  return bytes;
}

}  // namespace

std::size_t large_bytes_in_memory(const Object& object) { return large_bytes(object, false); }
std::size_t large_bytes_on_disk(const Object& object) { return large_bytes(object, true); }

bool has_result_on_disk(const Object& object) {
  const Text* const result = result_in(object);
  return result != nullptr && result->is_on_disk();
}

Object without_large_fields(Object object) {
  if (large_bytes_in_memory(object) == 0) return object;
  replace_fields(object, [](const Text& field, std::size_t) {
    return is_large(field) ? std::optional(Text::on_disk(field.size())) : std::nullopt;
  });
  return object;
}

Object with_large_fields(Object light, const Object& whole) {
  std::vector<Text> fields;
  visit_fields(whole, [&](const Text& field) { fields.push_back(field); });
  replace_fields(light, [&](const Text& field, std::size_t index) {
    const bool fits =
        field.is_on_disk() && index < fields.size() && fields[index].size() == field.size();
    return fits ? std::optional(fields[index]) : std::nullopt;
  });
  return light;
}

std::vector<std::uint32_t> take_large_fields(Object& object) {
  std::vector<std::uint32_t> sizes;
  if (large_bytes_in_memory(object) == 0) return sizes;
  replace_fields(object, [&](const Text& field, std::size_t) {
    sizes.push_back(is_large(field) ? static_cast<std::uint32_t>(field.size()) : 0);
    return is_large(field) ? std::optional(Text()) : std::nullopt;
  });
  return sizes;
}

bool mark_large_fields(Object& object, std::span<const std::uint32_t> sizes) {
  if (sizes.empty()) return true;
  std::size_t count = 0;
  if (object.definition) visit_fields(object, [&](const Text&) { ++count; });
  if (count != sizes.size()) return false;
  replace_fields(object, [&](const Text&, std::size_t index) {
    return sizes[index] > 0 ? std::optional(Text::on_disk(sizes[index])) : std::nullopt;
  });
  return true;
}

}  // namespace sluice
