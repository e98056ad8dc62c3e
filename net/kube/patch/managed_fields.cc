#include "net/kube/patch/managed_fields.h"

#include <algorithm>
#include <vector>

#include "net/kube/patch/ownership.h"

namespace sluice::kube {
namespace {

using codec::Json;

// The name under which FieldsV1 has a part. `step` is what the part adds to a path.
std::string name_in_set(const Structure& outer, const Json& whole, const Json& part,
                        std::string_view step) {
  const Structure::Parts parts = outer.parts_of(whole);
  if (parts == Structure::Parts::Members) return std::string("f:").append(step.substr(1));
  return (parts == Structure::Parts::SetItems ? "v:" : "k:") + outer.key_of(part);
}

void open_member(std::string& out, std::string_view name) {
  if (out.back() != '{') out += ',';
  codec::write_json_string(out, name);
  out += ":{";
}

void add_leaf(std::string& out, std::string_view name) {
  open_member(out, name);
  out += '}';
}

// Writes the FieldsV1 of every owner in one pass over a document.
class FieldSetWriter {
 public:
  struct Set {
    std::string json = "{";  // Without its last brace.
    std::size_t open = 0;    // How many of the names that lead to the present part it has begun.
  };

  explicit FieldSetWriter(const Ownership& ownership) : ownership_(ownership) {}

  void write(const Structure& outer, const Json& whole) {
    const std::size_t start = path_.size();
    each_part(outer, whole, path_, [&](const Structure& structure, const Json& part) {
      names_.push_back(name_in_set(outer, whole, part, std::string_view(path_).substr(start)));
      const bool has_parts = structure.parts_of(part) != Structure::Parts::None;
      if (!has_parts || structure.is_entity()) {
        const FieldValue field{structure, &part, 0, has_parts};
        for (const Owner& owner : ownership_.owners_of(path_, field)) add(sets_[owner], field);
      }
      write(structure, part);
      names_.pop_back();
      for (auto& [owner, set] : sets_) {
        for (; set.open > names_.size(); --set.open) set.json += '}';
      }
    });
  }

  const std::map<Owner, Set>& sets() const { return sets_; }

 private:
  // A client extracts the leaves, so those of an item that have no owner of their own are named.
  void add(Set& set, const FieldValue& field) {
    for (; set.open < names_.size(); ++set.open) open_member(set.json, names_[set.open]);
    const bool is_condition = field.structure.is_condition();
    if (!is_condition && !field.has_parts) return;
    add_leaf(set.json, ".");
    for (const Json::Member& member : field.value->members()) {
      if (is_condition || std::ranges::count(field.structure.keys(), member.name.view()) > 0) {
        add_leaf(set.json, "f:" + member.name.str());
      }
    }
  }

  const Ownership& ownership_;
  std::string path_;
  std::vector<std::string> names_;
  std::map<Owner, Set> sets_;
};

void write_entries(std::string& out, const Object& object, bool on_status, const Json& part,
                   codec::JsonForm form) {
  const Structure structure(document_type(object.kind(), form));
  const auto& managers = on_status ? object.status_managers : object.metadata().managers;
  // Most objects have inferred owners only, for which no value needs to be hashed.
  const bool has_records =
      std::ranges::any_of(managers, [](const FieldManager& each) { return !each.fields.empty(); });
  const Fields fields = has_records ? fields_of(structure, part) : Fields();
  const Ownership ownership(&object, on_status, fields);
  FieldSetWriter writer(ownership);
  writer.write(structure, part);
  for (const auto& [owner, set] : writer.sets()) {
    out += out.empty() ? R"([{"manager":)" : R"(,{"manager":)";
    codec::write_json_string(out, owner.name);
    out += owner.applies ? R"(,"operation":"Apply")" : R"(,"operation":"Update")";
    out.append(R"(,"apiVersion":")").append(codec::api_version_of(object.kind(), form));
    out.append(R"(","fieldsType":"FieldsV1","fieldsV1":)").append(set.json);
    out += on_status ? R"(},"subresource":"status"})" : "}}";
  }
}

// Adds `owner` to each field of `whole` that the FieldsV1 `set` has.
void read_set(const Structure& outer, const Json& whole, const Json& set, const Owner& owner,
              std::string& path, std::map<std::string, Ownership::Owners>& owners) {
  std::map<std::string_view, const Json*> by_name;
  for (const Json::Member& member : set.members()) by_name[member.name] = &member.value;
  const std::size_t start = path.size();
  each_part(outer, whole, path, [&](const Structure& structure, const Json& part) {
    const auto found =
        by_name.find(name_in_set(outer, whole, part, std::string_view(path).substr(start)));
    if (found == by_name.end()) return;
    const Json& inner = *found->second;
    if (inner.members().empty() || inner.find(".") != nullptr) owners[path].insert(owner);
    read_set(structure, part, inner, owner, path, owners);
  });
}

}  // namespace

std::string managed_fields_of(const Object& object, codec::JsonForm form) {
  Json document = codec::to_json(object, form);
  const Json status = Json::object({{"status", document.take("status")}});
  std::string out;
  write_entries(out, object, false, document, form);
  write_entries(out, object, true, status, form);
  return out.empty() ? out : out + ']';
}

void take_managed_fields(Object& object, const Json& entries, codec::JsonForm form) {
  if (entries.items().empty()) return;
  const Structure structure(document_type(object.kind(), form));
  Json document = codec::to_json(object, form);
  document.take("status");
  const Fields fields = fields_of(structure, document);
  if (fields.is_cut_short()) return;

  std::map<std::string, Ownership::Owners> owners;
  std::string path;
  for (const Json& entry : entries.items()) {
    if (!entry["subresource"].text().empty()) continue;
    const Owner owner{entry["manager"].text(), entry["operation"].text() == "Apply"};
    read_set(structure, document, entry["fieldsV1"], owner, path, owners);
  }
  Ownership ownership(&object, /*on_status=*/false, fields);
  for (const auto& [field, value] : fields.by_path) ownership.set_owners(field, owners[field]);
  List<FieldManager> managers = ownership.to_managers(fields);
  if (managers != object.metadata().managers) {
    object.definition.edit().metadata.managers = std::move(managers);
  }
}

}  // namespace sluice::kube
