#pragma once

#include <string>
#include <string_view>

#include "engine/books/books.h"
#include "engine/explain/inquiry.h"

// How answers speak of units and amounts. Every name of a unit goes through here, so that none
// reaches a caller who may not read it.
namespace sluice::explain {

inline constexpr std::size_t units_listed_max = 10;

bool may_name(const Inquiry& inquiry, const Key& key);
// "team/train", or "a unit of another namespace".
std::string mention(const Inquiry& inquiry, const Key& unit);
UnitSummary summarize(const Inquiry& inquiry, Books& books, const Object& unit);

std::string counted(std::int64_t count, std::string_view noun);  // "1 unit", "2 units"
std::string worded(const Text& resource, Amount amount);         // "64Gi memory"
// What follows a bound that was met: that a thorough forecast has a higher one, if so.
std::string_view hint_at_more(const Effort& effort);
Key key_of(const QuotaNode& node);

}  // namespace sluice::explain
