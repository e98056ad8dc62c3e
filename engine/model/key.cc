#include "engine/model/key.h"

#include <fmt/core.h>

#include <charconv>

#include "engine/model/kinds.h"
#include "engine/model/syntax.h"

namespace sluice {
namespace {

constexpr auto kind_infos = [] {
  std::array<KindInfo, kind_count> infos{};
  std::ranges::transform(kind_table::rows, infos.begin(), &KindTraits::api);
  return infos;
}();

}  // namespace

const KindInfo& info(Kind kind) { return kind_infos.at(static_cast<std::size_t>(kind)); }

std::span<const KindInfo> all_kinds() { return kind_infos; }

std::string_view noun(Kind kind) { return traits_of(kind).noun; }

std::string api_version(Kind kind) {
  const KindInfo& names = info(kind);
  return fmt::format("{}{}{}", names.group, names.group.empty() ? "" : "/", names.version);
}

std::string to_string(const Key& key) {
  return fmt::format("{} {}{}{}", noun(key.kind), printable(key.ns), key.ns.empty() ? "" : "/",
                     printable(key.name));
}

std::string to_string(Uid uid) {
  std::string text = "00000000-0000-0000-0000-000000000000";
  for (char& digit : text) {
    if (digit == '-') continue;
    digit = "0123456789abcdef"[uid.high >> 60U];
    uid = {uid.high << 4U | uid.low >> 60U, uid.low << 4U};
  }
  return text;
}

std::optional<Uid> parse_uid(std::string_view text) {
  if (text.size() != 36) return std::nullopt;
  Uid uid;
  int bits = 0;
  for (const int digits : {8, 4, 4, 4, 12}) {
    const std::string_view group = take_until(text, '-');
    std::uint64_t value = 0;
    const char* end = std::from_chars(group.data(), group.data() + group.size(), value, 16).ptr;
    if (std::ssize(group) != digits || end != group.data() + group.size()) return std::nullopt;
    std::uint64_t& half = bits < 64 ? uid.high : uid.low;
    half = half << (4 * digits) | value;
    bits += 4 * digits;
  }
  return uid;
}

}  // namespace sluice
