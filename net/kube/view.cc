#include "net/kube/view.h"

#include "engine/model/syntax.h"
#include "net/http/syntax.h"
#include "net/kube/patch/managed_fields.h"
#include "net/kube/table.h"
#include "storage/codec/json/fields.h"
#include "storage/codec/json/template_check.h"

namespace sluice::kube {
namespace {

// The owners of fields stay as they are: each entry names the version that its fields are of.
void write_v1beta1(std::string& out, const Object& object, std::string_view managed_fields) {
  codec::Json document = codec::to_json(object);
  codec::downgrade_kueue_version(document);
  if (Result<codec::Json> owners = codec::parse_json(managed_fields)) {
    document.edit("metadata").set("managedFields", *std::move(owners));
  }
  write_json(out, document);
}

}  // namespace

std::optional<View> View::negotiate(const Resource& resource, std::string_view accept,
                                    std::string_view include_object) {
  if (accept.empty()) accept = "*/*";
  while (!accept.empty()) {
    const http::MediaType type = http::parse_media_type(take_until(accept, ','));
    if (type.name != "application/json" && type.name != "application/*" && type.name != "*/*") {
      continue;
    }
    const std::string_view as = type.parameter("as");
    if (as.empty()) return View(resource, false, Detail::Whole);
    if (type.parameter("g") != "meta.k8s.io" || type.parameter("v") != "v1") continue;
    if (as == "PartialObjectMetadata" || as == "PartialObjectMetadataList") {
      return View(resource, false, Detail::Metadata);
    }
    if (as == "Table") {
      if (include_object == "None") return View(resource, true, Detail::None);
      return View(resource, true, include_object == "Object" ? Detail::Whole : Detail::Metadata);
    }
  }
  return std::nullopt;
}

void View::open_document(std::string& out, std::string_view kind_suffix) const {
  const bool whole = shows_whole_objects();
  const std::string kind(whole ? info(resource_.kind).name : "PartialObjectMetadata");
  out += '{';
  codec::FieldWriter writer(out);
  writer.write_member("kind", table_ ? "Table" : kind + std::string(kind_suffix));
  writer.write_member("apiVersion", whole ? resource_.api_version() : "meta.k8s.io/v1");
}

void View::write_object(std::string& out, const Object& object, bool with_columns) const {
  if (table_) begin_list(out, with_columns);
  write_item(out, object);
  if (table_) end_list(out, object.revision);
}

void View::begin_list(std::string& out, bool with_columns) const {
  open_document(out, "List");
  codec::FieldWriter writer(out);
  if (table_ && with_columns) {
    writer.write_name("columnDefinitions");
    write_column_definitions(out, resource_.kind);
  }
  writer.open_array(table_ ? "rows" : "items");
}

void View::write_item(std::string& out, const Object& object) const {
  if (table_) {
    out += '{';
    codec::FieldWriter writer(out);
    writer.write_name("cells");
    write_cells(out, object, std::chrono::floor<Duration>(std::chrono::system_clock::now()));
    writer.write_name("object");
  }
  switch (detail_) {
    case Detail::None:
      out += "null";
      break;
    case Detail::Metadata:
      // Nobody reads the owners in a table, and they would be most of its cost.
      codec::write_partial_object(out, object,
                                  table_ ? "" : managed_fields_of(object, resource_.form));
      break;
    case Detail::Whole: {
      const std::optional<Object> mended = codec::with_decodable_templates(object);
      const Object& shown = mended ? *mended : object;
      const std::string owners = managed_fields_of(shown, resource_.form);
      resource_.is_v1beta1 ? write_v1beta1(out, shown, owners)
                           : codec::write_object(out, shown, resource_.form, owners);
      break;
    }
  }
  if (table_) out += '}';
}

void View::end_list(std::string& out, Revision revision, std::string_view continue_token) {
  out += ']';
  codec::FieldWriter writer(out);
  writer.open_object("metadata");
  writer.write_member("resourceVersion", std::to_string(number(revision)));
  if (!continue_token.empty()) writer.write_member("continue", continue_token);
  out += "}}";
}

void View::write_bookmark(std::string& out, Revision revision, bool ends_initial_events) const {
  open_document(out, "");
  codec::FieldWriter writer(out);
  writer.open_object("metadata");
  writer.write_member("resourceVersion", std::to_string(number(revision)));
  if (ends_initial_events) {
    writer.open_object("annotations");
    writer.write_member("k8s.io/initial-events-end", "true");
    out += '}';
  }
  out += "}}";
}

}  // namespace sluice::kube
