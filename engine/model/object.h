#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <variant>

#include "engine/model/kinds.h"

namespace sluice {

struct OwnerReference {
  Text api_version;
  Text kind;
  Text name;
  Text uid;
  std::optional<bool> controller;
  std::optional<bool> block_owner_deletion;

  bool operator==(const OwnerReference&) const = default;
};

struct ManagedField {
  Text path;
  // Of the value that the manager wrote. Ownership lapses when the value differs, so the engine
  // and native clients take fields over without knowing of managers.
  std::uint64_t value_hash = 0;

  bool operator==(const ManagedField&) const = default;
};

// Field ownership for server-side apply. The engine stores it and does not read it.
struct FieldManager {
  Text name;
  bool applies = false;  // Its operation is Apply rather than Update.
  List<ManagedField> fields;

  bool operator==(const FieldManager&) const = default;
};

struct Metadata {
  Text generate_name;
  Labels labels;
  Labels annotations;
  List<Text> finalizers;
  List<OwnerReference> owner_references;
  List<FieldManager> managers;  // Of the metadata and the spec.

  // The engine's own. It ignores what a client writes to these.
  Uid uid;
  std::int64_t generation = 0;
  Revision created_at{};  // Tells apart the objects that have had one key. See arrival_of().
  Timestamp creation_time;
  Box<Timestamp> deletion_time;
  Text owner;  // Of a unit: the identity that created it.

  bool operator==(const Metadata&) const = default;
};

// The alternative that belongs to a kind, with its defaults. A box is filled.
Spec default_spec(Kind kind);
Status default_status(Kind kind);

// All of an object but its status. A change of status neither copies nor rewrites it.
struct Definition {
  Key key;
  Metadata metadata;
  Spec spec;

  // Out of line, here and below: a variant's copies cost each file that has them a second to build.
  Definition();
  Definition(const Definition& other);
  Definition(Definition&& other) noexcept;
  Definition& operator=(const Definition& other);
  Definition& operator=(Definition&& other) noexcept;
  ~Definition();
  bool operator==(const Definition& other) const;
};

// One version of an object. Copies are cheap and share their parts.
struct Object {
  Box<Definition> definition;
  Status status;
  List<FieldManager> status_managers;
  Revision revision{};    // Of the change that made this version.
  Revision defined_at{};  // Of the last change to the definition.
  // Of the last change that was more than a queue's counters; for a priority class, of its value.
  Revision edited_at{};

  const Key& key() const { return definition->key; }
  Kind kind() const { return key().kind; }
  const Metadata& metadata() const { return definition->metadata; }

  // These require that T is the kind's alternative.
  template <class T>
  const T& spec_as() const {
    return std::get<T>(definition->spec);
  }
  template <class T>
  const T& status_as() const {
    return std::get<T>(status);
  }
  template <class T>
  T& edit_spec() {
    return std::get<T>(definition.edit().spec);
  }
  template <class T>
  T& edit_status() {
    return std::get<T>(status);
  }

  Object();
  Object(const Object& other);
  Object(Object&& other) noexcept;
  Object& operator=(const Object& other);
  Object& operator=(Object&& other) noexcept;
  ~Object();
  bool operator==(const Object& other) const;
};

// A stored version never changes, so any thread may hold one.
using ObjectPtr = std::shared_ptr<const Object>;

// An object of that key with a default spec and status.
Object make_object(Key key);

// Empty for a kind that has none.
const Conditions& conditions_of(const Object& object);

// These require a unit.
Phase phase_of(const Object& unit);
// Orders units by their first creation. No two that exist have the same.
inline Revision arrival_of(const Object& unit) {
  const Box<UnitProgress>& progress = unit.status_as<UnitStatus>().progress;
  const bool was_gone = progress && progress->arrived_at != Revision{};
  return was_gone ? progress->arrived_at : unit.metadata().created_at;
}
// From its creation to its admission; to its finish if it has none; else to `now`.
Duration time_waited(const Object& unit, Timestamp now);

}  // namespace sluice
