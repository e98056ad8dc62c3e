#include <array>
#include <utility>

#include "storage/codec/json/fields.h"

namespace sluice::codec {
namespace {

void rename_for_events_group(Description& event) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 7> names = {{
      {"involvedObject", "regarding"},
      {"message", "note"},
      {"reportingComponent", "reportingController"},
      {"source", "deprecatedSource"},
      {"firstTimestamp", "deprecatedFirstTimestamp"},
      {"lastTimestamp", "deprecatedLastTimestamp"},
      {"count", "deprecatedCount"},
  }};
  for (Property& property : event.properties) {
    for (const auto& [core, other] : names) {
      if (property.name == core) property.name = other;
    }
  }
}

KindForm make_form(Kind kind) {
  const KindTraits& traits = traits_of(kind);
  KindForm form{.spec = description_of<Spec>().properties[traits.spec_index].type->unwrapped(),
                .spec_is_inline = traits.spec_place == SpecPlace::TopLevel};
  if (traits.api.has_status) {
    form.status = description_of<Status>().properties[traits.status_index].type;
  }
  if (kind == Kind::WorkloadPriorityClass) {
    form.spec.properties = {*form.spec.find("value"), *form.spec.find("description")};
    form.spec.properties.front().required();
  }
  return form;
}

}  // namespace

const KindForm& form_of(Kind kind, JsonForm form) {
  static const auto* const forms = [] {
    auto* made = new std::array<KindForm, kind_count + 1>;
    for (std::size_t i = 0; i < kind_count; ++i) (*made)[i] = make_form(static_cast<Kind>(i));
    made->back() = make_form(Kind::Event);
    rename_for_events_group(made->back().spec);
    return made;
  }();
  return kind == Kind::Event && form.events_group ? forms->back()
                                                  : (*forms)[static_cast<std::size_t>(kind)];
}

const void* spec_in(const Definition& definition) {
  const Description& spec = description_of<Spec>();
  const Contents held = spec.contents(&definition.spec);
  const Description& type = *spec.properties[held.count].type;
  return type.shape == Shape::Optional ? type.contents(held.first).first : held.first;
}

void* spec_in(Definition& definition) {
  const Description& spec = description_of<Spec>();
  void* held = spec.edit(&definition.spec);
  const Description& type = *spec.properties[definition.spec.index()].type;
  return type.shape == Shape::Optional ? type.edit(held) : held;
}

const void* status_in(const Object& object) {
  return description_of<Status>().contents(&object.status).first;
}

void* status_in(Object& object) { return description_of<Status>().edit(&object.status); }

}  // namespace sluice::codec
