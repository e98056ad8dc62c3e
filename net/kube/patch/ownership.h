#pragma once

#include <compare>
#include <map>
#include <set>
#include <string>

#include "engine/model/object.h"
#include "net/kube/patch/structure.h"

namespace sluice::kube {

struct Owner {
  Text name;
  bool applies = false;

  auto operator<=>(const Owner&) const = default;
};

// Who owns which field of one part of an object, while a write is worked out. apply.h has the rules
// for the fields that nobody is recorded for.
class Ownership {
 public:
  using Owners = std::set<Owner>;

  // `fields` are those of the stored version, and must outlive this.
  Ownership(const Object* stored, bool on_status, const Fields& fields);

  bool is_recorded(const std::string& path) const { return recorded_.contains(path); }
  // Recorded or inferred. Empty if the stored version lacks the field.
  Owners owners_of(const std::string& path) const;
  // The same for a field at hand, which need not be among `fields`.
  Owners owners_of(const std::string& path, const FieldValue& field) const;
  void set_owners(const std::string& path, Owners owners);

  // For the version that has the fields `after`.
  List<FieldManager> to_managers(const Fields& after) const;

 private:
  Owners inferred(const std::string& path, const FieldValue& field) const;

  const Fields& fields_;
  List<FieldManager> managers_;
  bool on_status_;
  bool is_unit_;
  std::optional<Owner> creator_;
  std::map<std::string, Owners> recorded_;
};

// The part of a document that a write is about: its status, or all the rest.
codec::Json part_of(codec::Json document, bool on_status);
codec::Json part_of(const Object& object, bool on_status, codec::JsonForm form);

inline const List<FieldManager>& managers_of(const Object& object, bool on_status) {
  return on_status ? object.status_managers : object.metadata().managers;
}
bool records_only_conditions(const List<FieldManager>& managers);

// The inferred owner of most of a unit's status.
inline constexpr std::string_view admission_manager = "kueue-admission";

// The record of an object's creator is a manager without fields.
inline FieldManager creator_record(std::string_view name) { return {.name = name}; }

}  // namespace sluice::kube
