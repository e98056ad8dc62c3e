#include "net/kube/patch/structure.h"

#include <algorithm>
#include <array>

#include "net/kube/patch/members.h"

namespace sluice::kube {
namespace {

using codec::Description;
using codec::Json;
using codec::Merge;
using codec::Notation;
using codec::Shape;

Description make_document_type(Kind kind, codec::JsonForm json_form) {
  const codec::KindForm& form = codec::form_of(kind, json_form);
  Description type{.shape = Shape::Struct};
  type.properties.push_back({"metadata", "The name, the labels and what else all objects have.",
                             &codec::description_of<Metadata>()});
  if (form.spec_is_inline) {
    type.properties.insert(type.properties.end(), form.spec.properties.begin(),
                           form.spec.properties.end());
  } else {
    type.properties.push_back({"spec", "What is asked for.", &form.spec});
  }
  if (form.status != nullptr) type.properties.push_back({"status", "How it stands.", form.status});
  return type;
}

void collect_fields(const Structure& outer, const Json& whole, std::string& path, Fields& fields) {
  each_part(outer, whole, path, [&](const Structure& structure, const Json& value) {
    fields.path_bytes += path.size();
    if (fields.is_cut_short()) return;
    const bool has_parts = structure.parts_of(value) != Structure::Parts::None;
    if (!has_parts || structure.is_entity()) {
      FieldValue field{structure, &value, 0, has_parts};
      if (structure.is_condition()) {
        // The engine may refresh the rest without taking the condition over.
        field.hash = hash_of(value["status"]) + 3 * hash_of(value["reason"]);
      } else if (!has_parts) {
        field.hash = hash_of(value);
      }
      if (!fields.by_path.emplace(path, field).second && path.back() == ']') fields.repeated = path;
    }
    collect_fields(structure, value, path, fields);
  });
}

void remove_within(const Structure& outer, Json& whole, std::string& path,
                   const std::set<std::string>& paths) {
  bool removes = false;
  each_part(outer, whole, path, [&](const Structure& structure, Json& value) {
    if (paths.contains(path)) {
      value = Json();
      removes = true;
    } else {
      remove_within(structure, value, path, paths);
    }
  });
  if (!removes) return;
  if (whole.is_object()) return MemberEditor(whole, 0).remove_nulls();
  whole.edit_items().erase_if([](const Json& item) { return item.is_null(); });
}

void merge_items(const Structure& structure, List<Json>& items, const Json& intent) {
  std::map<std::string, std::size_t> index;
  for (std::size_t i = 0; i < items.size(); ++i) index[structure.step_to(items[i])] = i;
  for (const Json& item : intent.items()) {
    const auto found = index.find(structure.step_to(item));
    merge_fields(structure.item(),
                 found == index.end() ? items.push_back({}) : items.edit()[found->second], item);
  }
}

}  // namespace

const Description& document_type(Kind kind, codec::JsonForm form) {
  static const auto* const types = [] {
    auto* made = new std::array<Description, 2 * kind_count>;
    for (std::size_t i = 0; i < made->size(); ++i) {
      (*made)[i] = make_document_type(static_cast<Kind>(i / 2), {.events_group = i % 2 == 1});
    }
    return made;
  }();
  return (*types)[2 * static_cast<std::size_t>(kind) + (form.events_group ? 1 : 0)];
}

Structure::Parts Structure::parts_of(const Json& value) const {
  if (value.is_array() && merge_ == Merge::Keyed) return Parts::KeyedItems;
  if (value.is_array() && merge_ == Merge::Set) return Parts::SetItems;
  if (!value.is_object() || merge_ != Merge::Default || is_condition()) return Parts::None;
  const bool has_members = type_ == nullptr || type_->notation == Notation::Map ||
                           (type_->shape == Shape::Struct && type_->notation != Notation::Uid &&
                            type_->notation != Notation::Quantity);
  return has_members ? Parts::Members : Parts::None;
}

std::optional<Structure> Structure::member(std::string_view name) const {
  if (!name.empty() && (name == keys_[0] || name == keys_[1])) return std::nullopt;
  Structure inner;
  if (type_ == nullptr) {
    if (name == "containers" || name == "initContainers") {
      inner.merge_ = Merge::Keyed;
      inner.keys_[0] = "name";
    }
    return inner;
  }
  if (type_->notation == Notation::Map) {
    inner.merge_ = Merge::Atomic;
    return inner;
  }
  const codec::Property* property = type_->find(name);
  if (property == nullptr || property->is_read_only) return std::nullopt;
  const Description& type = property->type->unwrapped();
  inner.type_ = type.notation == Notation::PodTemplate ? nullptr : &type;
  inner.property_ = property;
  inner.merge_ = type.notation == Notation::PriorityClassRef ? Merge::Atomic : property->merge;
  inner.keys_ = property->keys;
  inner.is_entity_ = property->type->shape == Shape::Optional;
  return inner;
}

Structure Structure::item() const {
  Structure inner;
  inner.type_ = type_ == nullptr ? nullptr : type_->element;
  inner.keys_ = keys_;
  inner.is_entity_ = true;
  return inner;
}

std::string Structure::step_to(const Json& item) const {
  std::string step = "[";
  if (merge_ == Merge::Set) write_json(step += '=', item);
  for (const std::string_view key : keys_) {
    if (key.empty()) continue;
    if (step.size() > 1) step += ',';
    step += key;
    step += '=';
    codec::write_json_string(step, key_value(item, key));
  }
  return step += ']';
}

std::string Structure::key_of(const Json& item) const {
  if (merge_ == Merge::Set) return to_string(item);
  Json keys = Json::object();
  for (const std::string_view key : keys_) {
    if (!key.empty()) keys.set(key, Json::string(key_value(item, key)));
  }
  return to_string(keys);
}

const Text& Structure::key_value(const Json& item, std::string_view key) const {
  const Json& given = item[key];
  if (!given.is_null() || type_ == nullptr) return given.text();
  return codec::value_as<Text>(type_->element->find(key)->default_value);
}

bool Structure::is_condition() const { return type_ == &codec::description_of<Condition>(); }

bool Structure::is_default(const Json& value) const {
  if (property_ == nullptr || property_->default_value == nullptr) return false;
  if (is_entity_ && is_empty(*property_->type, property_->default_value)) return false;
  return json_of(*property_->type, property_->default_value) == value;
}

Fields fields_of(const Structure& structure, const Json& document) {
  Fields fields;
  std::string path;
  collect_fields(structure, document, path, fields);
  return fields;
}

bool is_inside(std::string_view path, std::string_view outer) {
  return path.size() > outer.size() && path.starts_with(outer) &&
         (path[outer.size()] == '.' || path[outer.size()] == '[');
}

void remove_fields(const Structure& structure, Json& document, const std::set<std::string>& paths) {
  std::string path;
  if (!paths.empty()) remove_within(structure, document, path, paths);
}

void merge_fields(const Structure& structure, Json& target, const Json& intent) {
  const Structure::Parts parts = structure.parts_of(intent);
  if (parts == Structure::Parts::None || target.is_null()) {
    const Json before = std::exchange(target, intent);
    constexpr std::string_view time = "lastTransitionTime";
    if (structure.is_condition() && intent.is_object() && intent[time].is_null() &&
        intent["status"] == before["status"]) {
      target.set(time, before[time]);
    }
    return;
  }
  if (parts != Structure::Parts::Members)
    return merge_items(structure, target.edit_items(), intent);
  MemberEditor members(target, intent.members().size());
  for (const Json::Member& member : intent.members()) {
    if (member.value.is_null()) continue;
    if (const std::optional<Structure> inner = structure.member(member.name)) {
      merge_fields(*inner, members[member.name], member.value);
    } else {
      members[member.name] = member.value;
    }
  }
}

}  // namespace sluice::kube
