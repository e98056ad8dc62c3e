#pragma once

#include <compare>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

#include "engine/model/list.h"
#include "engine/model/text.h"

namespace sluice {

__extension__ using Int128 = __int128;

// An exact number with nine decimals, as Kubernetes keeps quantities. Arithmetic saturates far
// above any Amount.
struct Decimal {
  static constexpr std::int64_t nanos_per_unit = 1'000'000'000;
  Int128 nanos = 0;

  auto operator<=>(const Decimal&) const = default;
};

Decimal operator+(Decimal a, Decimal b);
Decimal operator*(Decimal a, Decimal b);  // Truncated to nine decimals.
double to_double(Decimal value);

// A Kubernetes quantity: "2", "500m", "32Gi", "1e3". More than nine decimals round away from zero.
std::optional<Decimal> parse_decimal(std::string_view text);
// The canonical quantity: binary suffixes where they are exact for memory, ephemeral-storage and
// hugepages-*, decimal ones otherwise.
std::string format_decimal(std::string_view resource, Decimal value);

// A quantity in a spec, which returns as it was sent. Validation makes sure that it parses.
struct Quantity {
  Text text = "0";
  bool is_number = false;  // It was sent as a JSON number.

  Decimal value() const;  // Zero if the text is no quantity.
  bool operator==(const Quantity&) const = default;
};

// What quota is counted in: thousandths for cpu, whole units for every other resource.
using Amount = std::int64_t;
// Anything too large to count. Sums and products stop here.
inline constexpr Amount unlimited = std::numeric_limits<Amount>::max();

Amount to_amount(std::string_view resource, Decimal value);  // Rounded up.
Decimal to_decimal(std::string_view resource, Amount amount);
std::string format_amount(std::string_view resource, Amount amount);

// For amounts that are not negative.
constexpr Amount saturate(Int128 wide) {
  return wide > unlimited ? unlimited : static_cast<Amount>(wide);
}
constexpr Amount saturating_add(Amount a, Amount b) { return saturate(Int128{a} + b); }
constexpr Amount saturating_multiply(Amount a, std::int64_t b) { return saturate(Int128{a} * b); }

// Lists of these three are JSON objects from resource name to quantity, and are sorted by name.
struct ResourceAmount {
  Text name;
  Amount amount = 0;

  bool operator==(const ResourceAmount&) const = default;
};

struct ResourceDecimal {
  Text name;
  Decimal value;

  bool operator==(const ResourceDecimal&) const = default;
};

struct ResourceQuantity {
  Text name;
  Quantity quantity;

  bool operator==(const ResourceQuantity&) const = default;
};

using Amounts = List<ResourceAmount>;
using Decimals = List<ResourceDecimal>;

// Adds to the entry of that name, or inserts one in order.
void add_to(Amounts& totals, const Text& resource, Amount amount);
void add_to(Decimals& totals, const Text& resource, Decimal value);

std::string format_amounts(const Amounts& amounts);  // "cpu=2,memory=8Gi"
// The reverse. Empty unless each name is a resource's and there once, and no amount is negative.
std::optional<Amounts> parse_amounts(std::string_view text);

}  // namespace sluice
