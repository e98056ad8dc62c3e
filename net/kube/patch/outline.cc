#include "net/kube/patch/outline.h"

#include <algorithm>

#include "net/kube/patch/ownership.h"
#include "storage/codec/json/fields.h"

namespace sluice::kube {
namespace {

using codec::Description;
using codec::Property;
using codec::Shape;

// Saying more than is needed only makes fewer outlines equal.
class OutlineWriter {
 public:
  explicit OutlineWriter(Outline& out) : out_(out) {}

  void add_ownable(const Description& type, const void* value, bool with_values) {
    for (const Property& property : type.properties) {
      if (!property.is_read_only) add_property(property, value, with_values);
    }
  }

  void add_managers(const List<FieldManager>& managers) {
    add_number(managers.size());
    for (const FieldManager& manager : managers) {
      add(codec::description_of<FieldManager>(), &manager, /*with_values=*/true);
    }
  }

 private:
  void add_number(std::size_t number) {
    for (; number >= 0x80; number >>= 7U) out_.push_back(static_cast<char>(number | 0x80U));
    out_.push_back(static_cast<char>(number));
  }

  void add_text(std::string_view text) {
    add_number(text.size());
    out_.append(text);
  }

  void add_property(const Property& property, const void* owner, bool with_values) {
    const Description& type = *property.type;
    const void* value = property.in(owner);
    const bool has_default = property.is_always_written && property.default_value != nullptr &&
                             !is_empty(type, property.default_value);
    add(type, value, with_values || has_default || property.merge == codec::Merge::Set);
    if (type.shape != Shape::List) return;
    const codec::Contents items = type.contents(value);
    for (std::size_t i = 0; i < items.count; ++i) {
      const void* item = type.at(items.first, i);
      if (type.notation == codec::Notation::Map) add_text(type.element->name_in(item));
      for (const std::string_view key : property.keys) {
        if (!key.empty()) add_text(codec::value_as<Text>(type.element->find(key)->in(item)));
      }
    }
  }

  void add_struct(const Description& type, const void* value, bool with_values) {
    if (&type == &condition_) {
      const auto& condition = codec::value_as<Condition>(value);
      add_text(condition.reason);
      add_number(static_cast<std::size_t>(condition.status));
      with_values = false;
    }
    if (type.notation == codec::Notation::PodTemplate) {
      // One without a text is shown as what it requests.
      const Text& json = codec::value_as<PodTemplate>(value).json;
      add_text(json);
      if (!json.empty()) return;
      with_values = true;
    }
    for (const Property& property : type.properties) add_property(property, value, with_values);
  }

  void add(const Description& type, const void* value, bool with_values) {
    if (type.shape == Shape::Struct) return add_struct(type, value, with_values);
    if (type.shape == Shape::List || type.shape == Shape::Optional) {
      const codec::Contents items = type.contents(value);
      add_number(items.count);
      for (std::size_t i = 0; i < items.count; ++i) {
        add(*type.element, type.at(items.first, i), with_values);
      }
    } else if (!with_values) {
      add_number(is_empty(type, value) ? 0 : 1);
    } else if (type.shape == Shape::Text || type.shape == Shape::Bytes) {
      add_text(codec::value_as<Text>(value));
    } else {
      add_text({static_cast<const char*>(value), type.size});
    }
  }

  Outline& out_;
  const Description& condition_ = codec::description_of<Condition>();
};

}  // namespace

void append_outline(Outline& out, const Object& object, bool on_status, codec::JsonForm form) {
  out.push_back(static_cast<char>(object.kind()));
  out.push_back(on_status ? 's' : 'd');
  out.push_back(form.events_group ? 'e' : 'c');
  const codec::KindForm& parts = codec::form_of(object.kind(), form);
  const List<FieldManager>& managers = managers_of(object, on_status);
  const bool with_values = !records_only_conditions(managers);
  OutlineWriter writer(out);
  writer.add_managers(managers);
  if (!on_status) {
    writer.add_ownable(codec::description_of<Metadata>(), &object.metadata(), with_values);
    writer.add_ownable(parts.spec, codec::spec_in(*object.definition), with_values);
  } else if (parts.status != nullptr) {
    writer.add_ownable(*parts.status, codec::status_in(object), with_values);
  }
}

}  // namespace sluice::kube
