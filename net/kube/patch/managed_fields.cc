#include "net/kube/patch/managed_fields.h"

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

#include "net/kube/patch/outline.h"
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

// Each with a comma before it.
std::string entries_of(const Object& object, bool on_status, codec::JsonForm form) {
  const Structure structure(document_type(object.kind(), form));
  const Json part = part_of(object, on_status, form);
  const List<FieldManager>& managers = managers_of(object, on_status);
  // Most objects have inferred owners only, for which no value needs to be hashed.
  const bool has_records =
      std::ranges::any_of(managers, [](const FieldManager& each) { return !each.fields.empty(); });
  const Fields fields = has_records ? fields_of(structure, part) : Fields();
  const Ownership ownership(&object, on_status, fields);
  FieldSetWriter writer(ownership);
  writer.write(structure, part);
  std::string out;
  for (const auto& [owner, set] : writer.sets()) {
    out += R"(,{"manager":)";
    codec::write_json_string(out, owner.name);
    out += owner.applies ? R"(,"operation":"Apply")" : R"(,"operation":"Update")";
    out.append(R"(,"apiVersion":")").append(codec::api_version_of(object.kind(), form));
    out.append(R"(","fieldsType":"FieldsV1","fieldsV1":)").append(set.json);
    out += on_status ? R"(},"subresource":"status"})" : "}}";
  }
  return out;
}

// The entries cost several times as much as the rest of an object's JSON, and are the same for most
// units of a batch, and for most versions of one.
class RecentEntries {
 public:
  void append(std::string& out, const Object& object, bool on_status, codec::JsonForm form) {
    Outline buffer;
    append_outline(buffer, object, on_status, form);
    const std::string_view outline(buffer.data(), buffer.size());
    Remembered& slot = slots_[std::hash<std::string_view>()(outline) % slots_.size()];
    if (slot.outline == outline) {
      out += slot.entries;
      return;
    }
    std::string entries = entries_of(object, on_status, form);
    out += entries;
    if (outline.size() + entries.size() <= slot_bytes_max) {
      slot = {std::string(outline), std::move(entries)};
    }
  }

 private:
  static constexpr std::size_t slot_bytes_max = 12 * limits::kib;

  struct Remembered {
    std::string outline;
    std::string entries;
  };
  std::array<Remembered, 251> slots_;
};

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
  thread_local const auto recent = std::make_unique<RecentEntries>();
  std::string out;
  out.reserve(2 * limits::kib);
  for (const bool on_status : {false, true}) recent->append(out, object, on_status, form);
  if (out.empty()) return out;
  out.front() = '[';
  out += ']';
  return out;
}

void take_managed_fields(Object& object, const Json& entries, codec::JsonForm form) {
  if (entries.items().empty()) return;
  const Structure structure(document_type(object.kind(), form));
  const Json document = part_of(object, /*on_status=*/false, form);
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
