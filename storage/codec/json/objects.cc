#include "storage/codec/json/objects.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "engine/model/check.h"
#include "engine/model/syntax.h"
#include "storage/codec/json/fields.h"
#include "storage/codec/json/pod_template.h"
#include "storage/codec/json/template_check.h"

namespace sluice::codec {
namespace {

constexpr std::string_view meta_version = "meta.k8s.io/v1";
constexpr std::string_view events_version = "events.k8s.io/v1";

// ---- Writing

void open_document(std::string& out, std::string_view version, std::string_view kind) {
  out += R"({"apiVersion":")";
  out += version;
  out += R"(","kind":")";
  out += kind;
  out += R"(","metadata":{)";
}

void write_revision(std::string& out, Revision revision) {
  if (revision == Revision{}) return;
  FieldWriter writer(out);
  writer.write_name("resourceVersion");
  writer.write(description_of<Revision>(), &revision);
}

void write_text_member(std::string& out, std::string_view name, std::string_view text) {
  if (!text.empty()) FieldWriter(out).write_member(name, text);
}

void write_metadata(std::string& out, const Object& object, JsonForm form,
                    std::string_view managed_fields) {
  write_text_member(out, "name", object.key().name);
  write_text_member(out, "namespace", object.key().ns);
  write_revision(out, object.revision);
  FieldWriter writer(out, form);
  writer.write_properties(description_of<Metadata>(), &object.metadata());
  if (object.metadata().deletion_time) {
    writer.write_name("deletionGracePeriodSeconds");
    out += '0';
  }
  if (!managed_fields.empty()) {
    writer.write_name("managedFields");
    out += managed_fields;
  }
  out += '}';
}

// ---- Reading

Result<> check_named(const Json& document, std::string_view field, std::string_view wanted) {
  const Json& given = document[field];
  if (given.is_null() || given.text() == wanted || given == Json::string("")) return {};
  return inside(field,
                {Code::Malformed, fmt::format("must be {}, not {}", wanted, describe(given))});
}

Result<> read_metadata(FieldReader& reader, const Json& in, Object& object) {
  Definition& definition = object.definition.edit();
  SLUICE_TRY(reader.read_field("metadata", in, definition.metadata));
  SLUICE_TRY(reader.read_field("metadata.name", in["name"], definition.key.name));
  if (info(definition.key.kind).namespaced) {
    SLUICE_TRY(reader.read_field("metadata.namespace", in["namespace"], definition.key.ns));
  }
  return reader.read_field("metadata.resourceVersion", in["resourceVersion"], object.revision);
}

Result<> read_top_member(FieldReader& reader, const Json::Member& member,
                         const ReadOptions& options, Object& object) {
  const KindForm& form = form_of(object.kind(), options.form);
  const Text& name = member.name;
  if (name == "apiVersion" || name == "kind") return {};
  if (name == "metadata") return read_metadata(reader, member.value, object);
  if (name == "status") {
    if (options.skip_status || form.status == nullptr) return {};
    return reader.read_field(name, *form.status, member.value, status_in(object));
  }
  if (name == "spec" && !form.spec_is_inline) {
    return reader.read_field(name, form.spec, member.value, spec_in(object.definition.edit()));
  }
  if (form.spec_is_inline && description_of<Object>().find(name) == nullptr) {
    return reader.read_member(form.spec, member, spec_in(object.definition.edit()));
  }
  return reader.read_member(description_of<Object>(), member, &object);
}

// ---- What JSON loses

bool same_keys(const Property& list, const void* a, const void* b) {
  return std::ranges::all_of(list.keys, [&](std::string_view key) {
    const Property* property = list.type->element->find(key);
    return property == nullptr ||
           value_as<Text>(property->in(a)) == value_as<Text>(property->in(b));
  });
}

void restore_value(const Description& type, void* value, const void* stored);

void restore_list(const Property& list, void* value, const void* stored) {
  const Description& type = *list.type;
  const Contents before = type.contents(stored);
  const std::size_t count = type.contents(value).count;
  if (count == 0 || type.element->shape != Shape::Struct) return;
  void* first = type.edit(value);
  for (std::size_t i = 0; i < count; ++i) {
    const bool by_key = list.merge == Merge::Keyed;
    std::size_t match = by_key ? 0 : i;
    while (by_key && match < before.count &&
           !same_keys(list, type.at(first, i), type.at(before.first, match))) {
      ++match;
    }
    if (match >= before.count) continue;
    restore_value(*type.element, type.at(first, i), type.at(before.first, match));
  }
}

void restore_value(const Description& type, void* value, const void* stored) {
  if (type.shape == Shape::Time && type.notation == Notation::Plain) {
    auto& time = value_as<Timestamp>(value);
    const auto& exact = value_as<Timestamp>(stored);
    if (time == std::chrono::floor<std::chrono::seconds>(exact)) time = exact;
  } else if (type.shape == Shape::Optional && !is_empty(type, value) && !is_empty(type, stored)) {
    restore_value(*type.element, type.edit(value), type.contents(stored).first);
  } else if (type.shape == Shape::Struct && type.notation == Notation::Plain) {
    for (const Property& property : type.properties) {
      if (property.is_internal) {
        SLUICE_CHECK(property.type->shape == Shape::Bool || property.type->shape == Shape::Uint64);
        std::memcpy(property.in(value), property.in(stored), property.type->size);
      } else if (property.type->shape != Shape::List) {
        restore_value(*property.type, property.in(value), property.in(stored));
      } else if (property.type->notation != Notation::Map) {
        restore_list(property, property.in(value), property.in(stored));
      }
    }
  }
}

void keep_own_fields(const Description& type, Json& in, const void* stored) {
  for (const Property& property : type.properties) {
    if (!property.is_own || in.find(property.name) != nullptr ||
        is_empty(*property.type, property.in(stored))) {
      continue;
    }
    in.set(property.name, json_of(*property.type, property.in(stored)));
  }
}

}  // namespace

std::string_view api_version_of(Kind kind, JsonForm form) {
  static const auto* const versions = [] {
    auto* made = new std::array<std::string, kind_count>;
    for (std::size_t i = 0; i < kind_count; ++i) (*made)[i] = api_version(static_cast<Kind>(i));
    return made;
  }();
  if (kind == Kind::Event && form.events_group) return events_version;
  return (*versions)[static_cast<std::size_t>(kind)];
}

void write_object(std::string& out, const Object& object, JsonForm form,
                  std::string_view managed_fields) {
  const KindForm& parts = form_of(object.kind(), form);
  open_document(out, api_version_of(object.kind(), form), info(object.kind()).name);
  write_metadata(out, object, form, managed_fields);
  FieldWriter writer(out, form);
  if (parts.spec_is_inline) {
    writer.write_properties(parts.spec, spec_in(*object.definition));
  } else {
    writer.write_name("spec");
    writer.write(parts.spec, spec_in(*object.definition));
  }
  if (object.kind() == Kind::Namespace) {
    out += object.metadata().deletion_time ? R"(,"status":{"phase":"Terminating"})"
                                           : R"(,"status":{"phase":"Active"})";
  } else if (parts.status != nullptr) {
    writer.write_name("status");
    writer.write(*parts.status, status_in(object));
  }
  writer.write_properties(description_of<Object>(), &object);
  out += '}';
}

void write_partial_object(std::string& out, const Object& object, std::string_view managed_fields) {
  open_document(out, meta_version, "PartialObjectMetadata");
  write_metadata(out, object, {}, managed_fields);
  out += '}';
}

Json to_json(const Object& object, JsonForm form) {
  std::string text;
  text.reserve(2048);
  write_object(text, object, form);
  Result<Json> document = parse_json(text);
  SLUICE_CHECK(document.has_value());
  return std::move(*document);
}

Result<Kind> kind_of(const Json& document) {
  const Text& name = document["kind"].text();
  const Text& version = document["apiVersion"].text();
  std::string known;
  for (const KindInfo& kind : all_kinds()) {
    if (name != kind.name) continue;
    if (version == api_version_of(kind.kind) ||
        version == api_version_of(kind.kind, {.events_group = true})) {
      return kind.kind;
    }
    return inside("apiVersion",
                  {Code::Malformed,
                   fmt::format("must be {} for a {}", api_version_of(kind.kind), kind.name)});
  }
  if (name == "Topology")
    return invalid("kind", "sluice does not support topology-aware scheduling");
  if (name.view().starts_with("MultiKueue")) {
    return invalid("kind", "sluice does not support MultiKueue");
  }
  for (const KindInfo& kind : all_kinds()) known += fmt::format(", {}", kind.name);
  const std::string fault =
      name.empty() ? "is required" : fmt::format("{} is unknown", quote(name));
  return inside("kind",
                {Code::Malformed, fmt::format("{}; the kinds are {}", fault, known.substr(2))});
}

Result<Object> read_object(const Json& document, const ReadOptions& options) {
  if (!document.is_object()) {
    return fail(Code::Malformed, fmt::format("expected an object, not {}", describe(document)));
  }
  ReadOptions settled = options;
  if (options.kind) {
    SLUICE_TRY(check_named(document, "kind", info(*options.kind).name));
    SLUICE_TRY(check_named(document, "apiVersion", api_version_of(*options.kind, options.form)));
  } else {
    const Result<Kind> kind = kind_of(document);
    SLUICE_TRY(kind);
    settled.kind = *kind;
    settled.form.events_group = document["apiVersion"].text() == events_version;
  }
  Object object = make_object({.kind = *settled.kind});
  FieldReader reader(settled);
  for (const Json::Member& member : document.members()) {
    SLUICE_TRY(read_top_member(reader, member, settled, object));
  }
  if (const KindForm& form = form_of(object.kind(), settled.form); form.spec_is_inline) {
    SLUICE_TRY(reader.check_required(form.spec, document));
  }
  // It gets the template that it will be shown with, so that writing it back changes nothing.
  const auto lacks_template = [](const PodSet& pod_set) { return pod_set.pod.json.empty(); };
  if (const auto* unit = std::get_if<UnitSpec>(&object.definition->spec);
      unit != nullptr && std::ranges::any_of(unit->pod_sets, lacks_template)) {
    SLUICE_TRY(complete_templates(object.definition.edit()));
  }
  if (!options.form.complete) SLUICE_TRY(check_templates(object.definition.edit(), options));
  return object;
}

void keep_omitted_fields(Json& document, const Object& stored) {
  if (stored.kind() != Kind::Unit || !document["spec"].is_object()) return;
  const Description& type = form_of(Kind::Unit).spec;
  const auto& before = stored.spec_as<UnitSpec>();
  Json& spec = document.edit("spec");
  keep_own_fields(type, spec, &before);
  if (!spec["podSets"].is_array()) return;
  for (Json& pod_set : spec.edit("podSets").edit_items().edit()) {
    const Text name = pod_set["name"].is_null() ? PodSet().name : pod_set["name"].text();
    const PodSet* same = find_named(before.pod_sets, name);
    if (same != nullptr && pod_set.is_object()) {
      keep_own_fields(*type.find("podSets")->type->element, pod_set, same);
    }
  }
}

void restore_hidden_fields(Object& object, const Object& stored) {
  const KindForm& form = form_of(object.kind());
  object.defined_at = stored.defined_at;
  object.edited_at = stored.edited_at;
  object.status_managers = stored.status_managers;
  if (form.status != nullptr) restore_value(*form.status, status_in(object), status_in(stored));
  if (object.definition.get() == stored.definition.get()) return;
  Definition& definition = object.definition.edit();
  Metadata& metadata = definition.metadata;
  metadata.managers = stored.metadata().managers;
  metadata.created_at = stored.metadata().created_at;
  metadata.creation_time = stored.metadata().creation_time;
  metadata.deletion_time = stored.metadata().deletion_time;
  metadata.owner = stored.metadata().owner;
  restore_value(form.spec, spec_in(definition), spec_in(*stored.definition));
}

Result<Settings> read_settings(const Json& document) {
  const bool is_wrapped = document.find("spec") != nullptr;
  Json spec = is_wrapped ? document["spec"] : document;
  if (!spec.is_null() && !spec.is_object()) {
    return fail(Code::Malformed, fmt::format("settings are an object, not {}", describe(spec)));
  }
  for (const auto* header : {"apiVersion", "kind", "metadata"}) spec.take(header);
  const ReadOptions options{.lenient_scalars = true};
  FieldReader reader(options);
  Settings settings;
  for (const Json::Member& member : spec.members()) {
    const Result<> read = reader.read_member(description_of<Settings>(), member, &settings);
    if (!read) return inside(is_wrapped ? "spec" : "", read.error());
  }
  return settings;
}

}  // namespace sluice::codec
