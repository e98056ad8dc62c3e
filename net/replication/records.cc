#include "net/replication/records.h"

#include <fmt/core.h>

#include <charconv>

#include "engine/model/syntax.h"

namespace sluice::replication {
namespace {

std::string_view take_word(std::string_view& text) { return take_until(text, ' '); }

std::uint64_t take_number(std::string_view& text) {
  const std::string_view word = take_word(text);
  std::uint64_t value = 0;
  std::from_chars(word.data(), word.data() + word.size(), value);
  return value;
}

LogPosition take_position(std::string_view& text) {
  return {take_number(text), Revision{take_number(text)}, take_number(text), take_number(text)};
}

Uid take_uid(std::string_view& text) { return parse_uid(take_word(text)).value_or(Uid{}); }

}  // namespace

std::string encode(const LogPosition& position) {
  return fmt::format("{} {} {} {}", position.commits, number(position.revision), position.bytes,
                     position.digest);
}

// The log holds the journal's entries as they are, so a group has the format of its leader's store.
std::string encode(const GroupIdentity& identity) {
  return fmt::format("{} {} {}", identity.format, to_string(identity.store),
                     encode(identity.start));
}

std::string encode(const NodeInfo& info) {
  return fmt::format("{} {} {} {} {}", to_string(info.node), info.address, info.secret,
                     encode(info.held), info.copying ? "copying" : "held");
}

bool decode(std::string_view text, LogPosition& position) {
  std::string_view rest = text;
  position = take_position(rest);
  return encode(position) == text;
}

bool decode(std::string_view text, GroupIdentity& identity) {
  std::string_view rest = text;
  const std::uint64_t format = take_number(rest);
  identity = {take_uid(rest), take_position(rest), format};
  return format <= storage::format_version && encode(identity) == text;
}

// A later version may add words.
bool decode(std::string_view text, NodeInfo& info) {
  std::string_view rest = text;
  info = {take_uid(rest), std::string(take_word(rest)), std::string(take_word(rest)),
          take_position(rest), take_word(rest) == "copying"};
  return text.starts_with(encode(info));
}

}  // namespace sluice::replication
