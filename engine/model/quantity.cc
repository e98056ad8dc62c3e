#include "engine/model/quantity.h"

#include <fmt/compile.h>

#include <algorithm>
#include <array>

#include "engine/model/labels.h"
#include "engine/model/sorted.h"
#include "engine/model/syntax.h"

namespace sluice {
namespace {

__extension__ using Magnitude = unsigned __int128;

constexpr std::int64_t giga = Decimal::nanos_per_unit;
// 10^27 units. A sum of a few of these still fits in 127 bits.
constexpr Int128 nanos_max = Int128{giga} * giga * giga * giga;

// Each is a thousand times, or 1024 times, the one before.
constexpr std::array<std::string_view, 10> decimal_suffixes{"n", "u", "m", "",  "k",
                                                            "M", "G", "T", "P", "E"};
constexpr std::array<std::string_view, 7> binary_suffixes{"", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"};

Magnitude magnitude_of(Decimal value) { return value.nanos < 0 ? -value.nanos : value.nanos; }

Decimal with_sign(bool negative, Magnitude nanos) {
  const auto capped = static_cast<Int128>(std::min<Magnitude>(nanos, nanos_max));
  return {negative ? -capped : capped};
}

Magnitude capped_product(Magnitude a, Magnitude b) {
  Magnitude product = 0;
  if (__builtin_mul_overflow(a, b, &product)) return nanos_max;
  return std::min<Magnitude>(product, nanos_max);
}

// A suffix multiplies the number by 10^exponent × factor nanos.
struct Scale {
  std::int64_t exponent = 9;
  std::uint64_t factor = 1;
};

std::optional<Scale> parse_suffix(std::string_view suffix) {
  if (const auto* at = std::ranges::find(decimal_suffixes, suffix); at != decimal_suffixes.end()) {
    return Scale{.exponent = 3 * (at - decimal_suffixes.begin())};
  }
  if (const auto* at = std::ranges::find(binary_suffixes, suffix); at != binary_suffixes.end()) {
    return Scale{.factor = std::uint64_t{1} << (10 * (at - binary_suffixes.begin()))};
  }
  if (!take_prefix(suffix, "e") && !take_prefix(suffix, "E")) return std::nullopt;
  const std::optional<std::int64_t> power = parse_integer(suffix);
  if (!power) return std::nullopt;
  return Scale{.exponent = 9 + std::clamp(*power, -giga, giga)};
}

// Exact for any number of digits, and rounded up.
Magnitude scaled_nanos(std::string_view whole, std::string_view fraction, Scale scale) {
  const std::int64_t digits = std::ssize(whole) + std::ssize(fraction);
  const auto digit = [&](std::int64_t at) -> Magnitude {
    if (at < 0 || at >= digits) return 0;
    return (at < std::ssize(whole) ? whole[at] : fraction[at - whole.size()]) - '0';
  };
  // The digits before this place are whole nanos, the factor aside.
  const std::int64_t point = std::ssize(whole) + scale.exponent;

  Magnitude nanos = 0;
  for (std::int64_t at = 0; at < point && nanos < nanos_max && (at < digits || nanos != 0); ++at) {
    nanos = nanos * 10 + digit(at);
  }
  Magnitude carry = 0;
  bool inexact = false;
  for (std::int64_t at = digits - 1; at >= point && (at >= 0 || carry != 0); --at) {
    carry += digit(at) * scale.factor;
    inexact = inexact || carry % 10 != 0;
    carry /= 10;
  }
  return capped_product(nanos, scale.factor) + carry + (inexact ? 1 : 0);
}

bool counts_bytes(std::string_view resource) {
  return resource == "memory" || resource == "ephemeral-storage" ||
         resource.starts_with("hugepages-");
}

std::int64_t nanos_per_amount(std::string_view resource) {
  return resource == "cpu" ? giga / 1000 : giga;
}

// With the largest suffix that leaves a whole number.
std::string with_suffix(Int128 count, int step, std::span<const std::string_view> suffixes) {
  std::size_t index = 0;
  for (; index + 1 < suffixes.size() && count % step == 0; ++index) count /= step;
  return fmt::format(FMT_COMPILE("{}{}"), count, suffixes[index]);
}

}  // namespace

Decimal operator+(Decimal a, Decimal b) {
  return {std::clamp(a.nanos + b.nanos, -nanos_max, nanos_max)};
}

Decimal operator*(Decimal a, Decimal b) {
  const Magnitude x = magnitude_of(a);
  const Magnitude y = magnitude_of(b);
  // x × y / giga, in parts that do not overflow.
  const Magnitude nanos = capped_product(x / giga, y) + capped_product(x % giga, y / giga) +
                          x % giga * (y % giga) / giga;
  return with_sign((a.nanos < 0) != (b.nanos < 0), nanos);
}

double to_double(Decimal value) { return static_cast<double>(value.nanos) / giga; }

std::optional<Decimal> parse_decimal(std::string_view text) {
  const bool negative = take_prefix(text, "-");
  if (!negative) take_prefix(text, "+");
  const std::string_view whole = take_digits(text);
  const std::string_view fraction = take_prefix(text, ".") ? take_digits(text) : "";
  const std::optional<Scale> scale = parse_suffix(text);
  if (!scale || (whole.empty() && fraction.empty())) return std::nullopt;
  return with_sign(negative, scaled_nanos(whole, fraction, *scale));
}

std::string format_decimal(std::string_view resource, Decimal value) {
  if (value.nanos == 0) return "0";
  if (counts_bytes(resource) && value.nanos % (Int128{1024} * giga) == 0) {
    return with_suffix(value.nanos / giga, 1024, binary_suffixes);
  }
  return with_suffix(value.nanos, 1000, decimal_suffixes);
}

Decimal Quantity::value() const { return parse_decimal(text).value_or(Decimal{}); }

Amount to_amount(std::string_view resource, Decimal value) {
  const std::int64_t step = nanos_per_amount(resource);
  const Int128 steps = (value.nanos + (value.nanos > 0 ? step - 1 : 0)) / step;
  return saturate(std::max(steps, -Int128{unlimited}));
}

Decimal to_decimal(std::string_view resource, Amount amount) {
  return {Int128{amount} * nanos_per_amount(resource)};
}

std::string format_amount(std::string_view resource, Amount amount) {
  return format_decimal(resource, to_decimal(resource, amount));
}

void add_to(Amounts& totals, const Text& resource, Amount amount) {
  Amount& total = sorted_entry(totals, resource).amount;
  total = saturating_add(total, amount);
}

void add_to(Decimals& totals, const Text& resource, Decimal value) {
  Decimal& total = sorted_entry(totals, resource).value;
  total = total + value;
}

std::string format_amounts(const Amounts& amounts) {
  Labels pairs;
  for (const ResourceAmount& entry : amounts) {
    pairs.push_back({entry.name, format_amount(entry.name, entry.amount)});
  }
  return format_labels(pairs);
}

std::optional<Amounts> parse_amounts(std::string_view text) {
  Amounts amounts;
  do {
    std::string_view entry = take_until(text, ',');
    const Text name = trim(take_until(entry, '='));
    const std::optional<Decimal> value = parse_decimal(trim(entry));
    if (!value || *value < Decimal{} || !syntax::qualified_name.allows(name) ||
        std::ranges::count(amounts, name, &ResourceAmount::name) > 0) {
      return std::nullopt;
    }
    add_to(amounts, name, to_amount(name, *value));
  } while (!text.empty());
  return amounts;
}

}  // namespace sluice
