#pragma once

#include <cstddef>
#include <type_traits>

// The members of a plain struct, as the compiler knows them, so that no list can leave one out.
namespace sluice::validation {

// Stands for a value of any type in an expression that is never evaluated.
struct AnyMember {
  template <class T>
  operator T() const;
};

// The most initializers that the struct takes.
template <class T, class... Initializers>
constexpr std::size_t member_count() {
  if constexpr (requires { T{Initializers{}..., AnyMember{}}; }) {
    return member_count<T, Initializers..., AnyMember>();
  } else {
    return sizeof...(Initializers);
  }
}

// Returns `visit(members...)`.
template <class T, class Visit>
auto with_members(const T& value, Visit visit) {
  constexpr std::size_t count = member_count<T>();
  static_assert(std::is_aggregate_v<T> && count >= 1 && count <= 20);
  // A structured binding has to spell out its names.
#define SLUICE_BIND(number, ...)       \
  if constexpr (count == (number)) {   \
    const auto& [__VA_ARGS__] = value; \
    return visit(__VA_ARGS__);         \
  }
  SLUICE_BIND(1, a)
  SLUICE_BIND(2, a, b)
  SLUICE_BIND(3, a, b, c)
  SLUICE_BIND(4, a, b, c, d)
  SLUICE_BIND(5, a, b, c, d, e)
  SLUICE_BIND(6, a, b, c, d, e, f)
  SLUICE_BIND(7, a, b, c, d, e, f, g)
  SLUICE_BIND(8, a, b, c, d, e, f, g, h)
  SLUICE_BIND(9, a, b, c, d, e, f, g, h, i)
  SLUICE_BIND(10, a, b, c, d, e, f, g, h, i, j)
  SLUICE_BIND(11, a, b, c, d, e, f, g, h, i, j, k)
  SLUICE_BIND(12, a, b, c, d, e, f, g, h, i, j, k, l)
  SLUICE_BIND(13, a, b, c, d, e, f, g, h, i, j, k, l, m)
  SLUICE_BIND(14, a, b, c, d, e, f, g, h, i, j, k, l, m, n)
  SLUICE_BIND(15, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o)
  SLUICE_BIND(16, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p)
  SLUICE_BIND(17, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q)
  SLUICE_BIND(18, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r)
  SLUICE_BIND(19, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s)
  SLUICE_BIND(20, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t)
#undef SLUICE_BIND
}

}  // namespace sluice::validation
