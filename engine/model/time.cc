#include "engine/model/time.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdint>

#include "engine/model/syntax.h"

namespace sluice {
namespace {

namespace chrono = std::chrono;

constexpr std::int64_t nanos_per_second = 1'000'000'000;
constexpr std::int64_t duration_nanos_max = chrono::nanoseconds(duration_max).count();

struct DurationUnit {
  std::string_view name;
  std::int64_t nanos;
};
constexpr std::array<DurationUnit, 9> duration_units{{
    {"d", 86'400 * nanos_per_second},
    {"h", 3600 * nanos_per_second},
    {"m", 60 * nanos_per_second},
    {"s", nanos_per_second},
    {"ms", 1'000'000},
    {"us", 1000},
    {"\u00b5s", 1000},
    {"\u03bcs", 1000},
    {"ns", 1},
}};

// In `shape`, 0 stands for any digit.
bool has_shape(std::string_view text, std::string_view shape) {
  return std::ranges::equal(text, shape, [](char found, char wanted) {
    return wanted == '0' ? is_digit(found) : found == wanted;
  });
}

int two_digits(std::string_view text, std::size_t at) {
  return (text[at] - '0') * 10 + (text[at + 1] - '0');
}

// 0.digits × whole, rounded down.
std::int64_t fraction_of(std::int64_t whole, std::string_view digits) {
  std::int64_t part = 0;
  for (; !digits.empty(); digits.remove_suffix(1))
    part = ((digits.back() - '0') * whole + part) / 10;
  return part;
}

std::optional<chrono::minutes> parse_utc_offset(std::string_view text) {
  if (text == "Z" || text == "z") return chrono::minutes(0);
  if (!has_shape(text, "+00:00") && !has_shape(text, "-00:00")) return std::nullopt;
  const int hours = two_digits(text, 1);
  const int minutes = two_digits(text, 4);
  if (hours > 23 || minutes > 59) return std::nullopt;
  return chrono::minutes((text[0] == '-' ? -1 : 1) * (hours * 60 + minutes));
}

// Takes one number with its unit off the front of `text`.
std::optional<std::int64_t> take_duration_term(std::string_view& text) {
  const std::string_view whole = take_digits(text);
  const std::string_view fraction = take_prefix(text, ".") ? take_digits(text) : "";
  const std::string_view name = text.substr(0, text.find_first_of(".0123456789"));
  text.remove_prefix(name.size());
  const auto* unit = std::ranges::find(duration_units, name, &DurationUnit::name);
  if (unit == duration_units.end() || (whole.empty() && fraction.empty())) return std::nullopt;
  const std::optional<std::int64_t> count = whole.empty() ? 0 : parse_integer(whole);
  if (!count || *count > duration_nanos_max / unit->nanos) return std::nullopt;
  return *count * unit->nanos + fraction_of(unit->nanos, fraction);
}

std::string two_part_age(std::int64_t count, std::int64_t per_major, char major, char minor) {
  if (count % per_major == 0) return fmt::format("{}{}", count / per_major, major);
  return fmt::format("{}{}{}{}", count / per_major, major, count % per_major, minor);
}

}  // namespace

std::string format_timestamp(Timestamp time, int fraction_digits) {
  const auto midnight = chrono::floor<chrono::days>(time);
  const chrono::year_month_day date(midnight);
  const chrono::hh_mm_ss<Duration> clock(time - midnight);
  // fmt takes several times as long, and the JSON of a unit has many.
  std::string text = "0000-00-00T00:00:00.000000";
  const auto put = [&](std::size_t end, std::int64_t value) {
    for (; value > 0; value /= 10) text[--end] = static_cast<char>('0' + value % 10);
  };
  put(7, static_cast<unsigned>(date.month()));
  put(10, static_cast<unsigned>(date.day()));
  put(13, clock.hours().count());
  put(16, clock.minutes().count());
  put(19, clock.seconds().count());
  put(26, clock.subseconds().count());
  const int year = static_cast<int>(date.year());
  if (year >= 0 && year <= 9999) {
    put(4, year);
  } else {
    text.replace(0, 4, std::to_string(year));
  }
  text.erase(text.size() - (fraction_digits > 0 ? 6 - std::min(fraction_digits, 6) : 7));
  text += 'Z';
  return text;
}

std::optional<Timestamp> parse_timestamp(std::string_view text) {
  if (text.size() < 20 || !has_shape(text.substr(0, 10), "0000-00-00") ||
      (text[10] != 'T' && text[10] != 't') || !has_shape(text.substr(11, 8), "00:00:00")) {
    return std::nullopt;
  }
  const chrono::year_month_day date =
      chrono::year(two_digits(text, 0) * 100 + two_digits(text, 2)) / two_digits(text, 5) /
      two_digits(text, 8);
  const int hour = two_digits(text, 11);
  const int minute = two_digits(text, 14);
  const int second = two_digits(text, 17);
  if (!date.ok() || hour > 23 || minute > 59 || second > 59) return std::nullopt;

  text.remove_prefix(19);
  const std::string_view fraction = take_prefix(text, ".") ? take_digits(text) : "0";
  const std::optional<chrono::minutes> offset = parse_utc_offset(text);
  if (fraction.empty() || !offset) return std::nullopt;
  const Timestamp time = chrono::sys_days(date) + chrono::hours(hour) + chrono::minutes(minute) +
                         chrono::seconds(second) + Duration(fraction_of(1'000'000, fraction)) -
                         *offset;
  // An offset can leave the years that have four digits.
  if (!fits_rfc3339(time)) return std::nullopt;
  return time;
}

std::optional<Duration> parse_duration(std::string_view text) {
  take_prefix(text, "+");
  if (text == "0") return Duration::zero();
  std::int64_t nanos = 0;
  do {
    const std::optional<std::int64_t> term = take_duration_term(text);
    if (!term) return std::nullopt;
    nanos += *term;
    if (nanos > duration_nanos_max) return std::nullopt;
  } while (!text.empty());
  // Rounded up, since zero often means "off".
  return chrono::ceil<Duration>(chrono::nanoseconds(nanos));
}

// Without days, so that Go reads it too.
std::string format_duration(Duration duration) {
  if (duration == Duration::zero()) return "0s";
  const chrono::hh_mm_ss<Duration> parts(duration);
  std::string text = parts.is_negative() ? "-" : "";
  if (parts.hours().count() != 0) text += fmt::format("{}h", parts.hours().count());
  if (parts.minutes().count() != 0) text += fmt::format("{}m", parts.minutes().count());
  const std::int64_t seconds = parts.seconds().count();
  const std::int64_t micros = parts.subseconds().count();
  if (micros == 0) return seconds == 0 ? text : fmt::format("{}{}s", text, seconds);
  if (seconds == 0 && micros % 1000 == 0) return fmt::format("{}{}ms", text, micros / 1000);
  if (seconds == 0) return fmt::format("{}{}us", text, micros);
  text += fmt::format("{}.{:06}", seconds, micros);
  text.erase(text.find_last_not_of('0') + 1);
  return text + 's';
}

std::string format_age(Duration age) {
  const std::int64_t seconds = std::max<std::int64_t>(0, age / chrono::seconds(1));
  const std::int64_t minutes = seconds / 60;
  const std::int64_t hours = minutes / 60;
  const std::int64_t days = hours / 24;
  const std::int64_t years = days / 365;
  if (minutes < 2) return fmt::format("{}s", seconds);
  if (minutes < 10) return two_part_age(seconds, 60, 'm', 's');
  if (hours < 3) return fmt::format("{}m", minutes);
  if (hours < 8) return two_part_age(minutes, 60, 'h', 'm');
  if (days < 2) return fmt::format("{}h", hours);
  if (days < 8) return two_part_age(hours, 24, 'd', 'h');
  if (years < 2) return fmt::format("{}d", days);
  if (years < 8) return two_part_age(days, 365, 'y', 'd');
  return fmt::format("{}y", years);
}

}  // namespace sluice
