#include "net/kube/patch/openapi.h"

#include <fmt/core.h>

#include "net/kube/patch/structure.h"

namespace sluice::kube {
namespace {

using codec::Description;
using codec::Json;
using codec::Merge;
using codec::Notation;
using codec::Property;
using codec::Shape;

Json typed_schema(const char* type, const char* format = nullptr) {
  Json schema = Json::object({{"type", Json::string(type)}});
  if (format != nullptr) schema.set("format", Json::string(format));
  return schema;
}

Json string_list(std::span<const std::string_view> texts) {
  List<Json> items;
  for (const std::string_view text : texts) {
    if (!text.empty()) items.push_back(Json::string(text));
  }
  return Json::array(std::move(items));
}

// For the fields that a document has and the model's struct does not.
void add_string_field(Json& schema, std::string_view name, const char* doc) {
  schema.edit("properties").set(name, typed_schema("string").set("description", Json::string(doc)));
}

Json schema_of_type(const Description& type);

Json schema_of_property(const Property& property) {
  Json schema = schema_of_type(*property.type);
  const Description& type = property.type->unwrapped();
  std::string doc(property.doc);
  if (!property.absent_as.empty()) doc += fmt::format(" May be \"{}\".", property.absent_as);
  if (property.is_read_only) doc += " Set by the server.";
  if (property.is_own) doc += " Kueue lacks this field.";
  schema.set("description", Json::string(doc));
  if (!schema["items"].is_null()) {
    const bool is_keyed = property.merge == Merge::Keyed;
    const char* unkeyed = property.merge == Merge::Set ? "set" : "atomic";
    schema.set("x-kubernetes-list-type", Json::string(is_keyed ? "map" : unkeyed));
    if (is_keyed) schema.set("x-kubernetes-list-map-keys", string_list(property.keys));
  } else if (property.merge == Merge::Atomic) {
    schema.set("x-kubernetes-map-type", Json::string("atomic"));
  }
  if (&type == &codec::description_of<Metadata>()) {
    add_string_field(schema, "name", "Distinct within its kind and namespace.");
    add_string_field(schema, "namespace", "Empty for a kind that is not namespaced.");
    add_string_field(schema, "resourceVersion", "Its revision. In a write, a precondition.");
    const Json merge = Json::string("merge");
    Json& fields = schema.edit("properties");
    fields.edit("finalizers").set("x-kubernetes-patch-strategy", merge);
    fields.edit("ownerReferences")
        .set("x-kubernetes-patch-strategy", merge)
        .set("x-kubernetes-patch-merge-key", Json::string("uid"));
  }
  return schema;
}

Json schema_of_struct(const Description& type) {
  Json schema = typed_schema("object");
  if (type.notation == Notation::PodTemplate) {
    return schema.set("x-kubernetes-preserve-unknown-fields", Json::boolean(true));
  }
  for (const Property& property : type.properties) {
    if (property.is_internal) continue;
    schema.edit("properties").set(property.name, schema_of_property(property));
    if (property.is_required) {
      schema.edit("required").edit_items().push_back(Json::string(property.name));
    }
  }
  if (type.notation == Notation::PriorityClassRef) {
    add_string_field(schema, "group", "kueue.x-k8s.io or scheduling.k8s.io.");
  }
  return schema;
}

Json schema_of_type(const Description& type) {
  if (type.shape == Shape::Decimal || type.notation == Notation::Amount ||
      type.notation == Notation::Quantity) {
    return Json::object({{"anyOf", Json::array({typed_schema("integer"), typed_schema("string")})},
                         {"x-kubernetes-int-or-string", Json::boolean(true)}});
  }
  switch (type.shape) {
    case Shape::Bool:
      return typed_schema("boolean");
    case Shape::Enum:
      return typed_schema("string").set("enum", string_list(type.names));
    case Shape::Int32:
      return typed_schema("integer", "int32");
    case Shape::Int64:
      return typed_schema("integer", "int64");
    case Shape::Time:
      return typed_schema("string", "date-time");
    case Shape::Bytes:
      return typed_schema("string", "byte");
    case Shape::Optional:
      return schema_of_type(*type.element);
    case Shape::List:
      if (type.notation != Notation::Map) {
        return typed_schema("array").set("items", schema_of_type(*type.element));
      }
      return typed_schema("object").set("additionalProperties",
                                        schema_of_type(*type.element->properties.back().type));
    case Shape::Struct:
      if (type.notation != Notation::Uid) return schema_of_struct(type);
      [[fallthrough]];
    default:
      return typed_schema("string");
  }
}

}  // namespace

Json openapi_schema(const Description& type) { return schema_of_type(type); }

Json openapi_schema(Kind kind, codec::JsonForm form) {
  Json schema = schema_of_type(document_type(kind, form));
  schema.set("description", Json::string(traits_of(kind).purpose));
  add_string_field(schema, "apiVersion", "The group and version of this form.");
  add_string_field(schema, "kind", "The kind of this object.");
  if (kind == Kind::Namespace) {
    Json& status = schema.edit("properties").edit("status") = typed_schema("object");
    add_string_field(status, "phase", "Active, or Terminating during its deletion.");
  }
  const std::string_view api_version = codec::api_version_of(kind, form);
  const std::size_t slash = api_version.find('/');
  const std::string_view group =
      slash == std::string_view::npos ? "" : api_version.substr(0, slash);
  const Json name = Json::object({{"group", Json::string(group)},
                                  {"version", Json::string(info(kind).version)},
                                  {"kind", Json::string(info(kind).name)}});
  return schema.set("x-kubernetes-group-version-kind", Json::array({name}));
}

}  // namespace sluice::kube
