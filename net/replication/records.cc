#include "net/replication/records.h"

#include <fmt/core.h>

#include <charconv>

#include "engine/model/syntax.h"
#include "storage/db/directory.h"

namespace sluice::replication {
namespace {

std::string_view take_word(std::string_view& text) { return take_until(text, ' '); }

std::uint64_t take_number(std::string_view& text) {
  const std::string_view word = take_word(text);
  std::uint64_t value = 0;
  std::from_chars(word.data(), word.data() + word.size(), value);
  return value;
}

Place take_place(std::string_view& text) {
  return {take_number(text), Revision{take_number(text)}, take_number(text), take_number(text)};
}

Uid take_uid(std::string_view& text) { return parse_uid(take_word(text)).value_or(Uid{}); }

}  // namespace

std::string encode(const Place& place) {
  return fmt::format("{} {} {} {}", place.commits, number(place.revision), place.bytes,
                     place.digest);
}

// The log holds the journal's entries as they are, so a group has the store's format.
std::string encode(const Charter& charter) {
  return fmt::format("{} {} {}", storage::format_version, to_string(charter.store),
                     encode(charter.start));
}

std::string encode(const Card& card) {
  return fmt::format("{} {} {} {} {}", to_string(card.node), card.address, card.secret,
                     encode(card.held), card.copying ? "copying" : "held");
}

bool decode(std::string_view text, Place& place) {
  std::string_view rest = text;
  place = take_place(rest);
  return encode(place) == text;
}

bool decode(std::string_view text, Charter& charter) {
  std::string_view rest = text;
  take_word(rest);
  charter = {take_uid(rest), take_place(rest)};
  return encode(charter) == text;
}

// A later version may add words.
bool decode(std::string_view text, Card& card) {
  std::string_view rest = text;
  card = {take_uid(rest), std::string(take_word(rest)), std::string(take_word(rest)),
          take_place(rest), take_word(rest) == "copying"};
  return text.starts_with(encode(card));
}

}  // namespace sluice::replication
