#include <fmt/core.h>

#include <type_traits>

#include "engine/model/limits.h"
#include "engine/validation/members.h"
#include "engine/validation/rules.h"
#include "engine/validation/validation.h"

namespace sluice {
namespace {

// The bytes that a value holds outside its own struct: its text and the elements of its lists.
// A class, since its functions may then call those that are declared after them.
struct HeapBytes {
  template <class... T>
  static std::size_t sum(const T&... values) {
    return (of(values) + ...);
  }

  template <class T>
  static std::size_t of(const T& value) {
    if constexpr (std::is_trivially_copyable_v<T>) {
      return 0;
    } else {
      return of_members(value);
    }
  }
  template <class T>
  static std::size_t of_members(const T& value) {
    return validation::with_members(value, [](const auto&... members) { return sum(members...); });
  }

  static std::size_t of(const Text& text) { return text.size(); }
  template <class T>
  static std::size_t of(const List<T>& list) {
    std::size_t bytes = list.size() * sizeof(T);
    for (const T& element : list) bytes += of(element);
    return bytes;
  }
  // A box of numbers cannot grow, and the engine fills some, so it does not count.
  template <class T>
  static std::size_t of(const Box<T>& box) {
    return box && !std::is_trivially_copyable_v<T> ? sizeof(T) + of(*box) : 0;
  }
  template <class T>
  static std::size_t of(const std::optional<T>& value) {
    return value ? of(*value) : 0;
  }
  template <class... T>
  static std::size_t of(const std::variant<T...>& value) {
    return std::visit([](const auto& held) { return of(held); }, value);
  }
  static std::size_t of(const Definition& definition) {
    const auto& [key, metadata, spec] = definition;
    return sum(key, metadata, spec);
  }
  static std::size_t of(const Object& object) {
    const auto& [definition, status, managers, revision, defined_at, edited_at] = object;
    return sum(definition, status, managers, revision, defined_at, edited_at);
  }

  // The engine writes a hold, a claim and an owner, so they come out of its own allowance.
  static std::size_t of(const Box<Hold>& /*hold*/) { return 0; }
  static std::size_t of(const Box<Claim>& /*claim*/) { return 0; }
  static std::size_t of(const Metadata& metadata) {
    return of_members(metadata) - of(metadata.owner);
  }
};

// A unit's result and errors have limits of their own, so a large payload never keeps them out.
std::size_t limited_bytes(const Object& object) {
  const auto* unit = std::get_if<UnitStatus>(&object.status);
  return size_in_bytes(object) - (unit != nullptr ? HeapBytes::of(unit->progress) : 0);
}

std::size_t client_bytes(const Object& object) {
  std::size_t bytes = limited_bytes(object);
  for (const Condition& condition : conditions_of(object)) {
    if (validation::is_engine_condition(object.kind(), condition)) {
      bytes -= sizeof condition + HeapBytes::of(condition);
    }
  }
  return bytes;
}

}  // namespace

std::size_t size_in_bytes(const Object& object) { return sizeof object + HeapBytes::of(object); }

std::size_t status_size_in_bytes(const Object& object) {
  return sizeof object + HeapBytes::of(object.status) + HeapBytes::of(object.status_managers);
}

Result<> validate_size(const Object* before, const Object& after) {
  const std::size_t bytes = limited_bytes(after);
  if (bytes <= limits::object_bytes_max) return {};
  if (before != nullptr && client_bytes(after) <= client_bytes(*before)) return {};
  return tl::unexpected<Error>(
      Error{.code = Code::TooLarge,
            .message = fmt::format("{} would take {} bytes; the limit for an object is {}",
                                   to_string(after.key()), bytes, limits::object_bytes_max),
            .subject = after.key()});
}

}  // namespace sluice
