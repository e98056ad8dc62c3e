#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <type_traits>

#include "engine/model/limits.h"
#include "storage/codec/json/fields.h"

// A document as the fields that managers can own, following the model's descriptions.
namespace sluice::kube {

// The metadata, the spec and the status of a kind as one struct. Its offsets mean nothing.
const codec::Description& document_type(Kind kind, codec::JsonForm form);

// How one value of a document divides into fields.
class Structure {
 public:
  enum class Parts : std::uint8_t { None, Members, KeyedItems, SetItems };

  explicit Structure(const codec::Description& document) : type_(&document) {}

  Parts parts_of(const codec::Json& value) const;
  // Empty for a member that cannot be owned: an unknown one, a key, or one that the server sets.
  std::optional<Structure> member(std::string_view name) const;
  Structure item() const;
  // How an item of this list appears in a path: `[name="main"]`, `[="a-finalizer"]`.
  std::string step_to(const codec::Json& item) const;
  // The members that identify this item of a keyed list. Either may be empty.
  const std::array<std::string_view, 2>& keys() const { return keys_; }
  // What identifies an item of this list, as JSON: an object of its keys, or a set's item itself.
  std::string key_of(const codec::Json& item) const;

  // Whether its presence means something, so that it is a field even though it has parts.
  bool is_entity() const { return is_entity_; }
  bool is_condition() const;
  bool is_default(const codec::Json& value) const;

 private:
  Structure() = default;

  const Text& key_value(const codec::Json& item, std::string_view key) const;

  const codec::Description* type_ = nullptr;  // Null inside a pod template.
  const codec::Property* property_ = nullptr;
  codec::Merge merge_ = codec::Merge::Default;
  std::array<std::string_view, 2> keys_;  // Of this list, or of the list that this is an item of.
  bool is_entity_ = false;
};

struct FieldValue {
  Structure structure;
  const codec::Json* value = nullptr;
  std::uint64_t hash = 0;  // Ownership lapses when it changes.
  bool has_parts = false;
};

struct Fields {
  std::map<std::string, FieldValue, std::less<>> by_path;  // As ".spec.podSets[name="a"].count".
  std::string repeated;                                    // A path that two list items have.
  std::size_t path_bytes = 0;

  // Each path repeats the names above it, so a small document can have vast ones.
  bool is_cut_short() const { return path_bytes > limits::stored_object_bytes_max; }
};

// Calls `visit(structure, part)` for each part of `whole` that can be owned, with `path` leading to
// it. `whole` is a Json, const or not.
template <class Value, class Visit>
void each_part(const Structure& structure, Value& whole, std::string& path, Visit visit) {
  constexpr bool edits = !std::is_const_v<Value>;
  const std::size_t length = path.size();
  const Structure::Parts parts = structure.parts_of(whole);
  if (parts == Structure::Parts::Members) {
    const auto members = [&] {
      if constexpr (edits)
        return whole.edit_members().edit();
      else
        return std::span(whole.members().begin(), whole.members().end());
    }();
    for (auto& member : members) {
      const std::optional<Structure> inner = structure.member(member.name);
      if (!inner || member.value.is_null()) continue;
      path += '.';
      path += member.name.view();
      visit(*inner, member.value);
      path.resize(length);
    }
  } else if (parts != Structure::Parts::None) {
    const auto items = [&] {
      if constexpr (edits)
        return whole.edit_items().edit();
      else
        return std::span(whole.items().begin(), whole.items().end());
    }();
    for (auto& item : items) {
      path += structure.step_to(item);
      visit(structure.item(), item);
      path.resize(length);
    }
  }
}

// They point into the document.
Fields fields_of(const Structure& structure, const codec::Json& document);

// Whether `path` lies inside the field `outer`.
bool is_inside(std::string_view path, std::string_view outer);

void remove_fields(const Structure& structure, codec::Json& document,
                   const std::set<std::string>& paths);

// What cannot be owned is copied too, so that the reader judges it.
void merge_fields(const Structure& structure, codec::Json& target, const codec::Json& intent);

}  // namespace sluice::kube
