#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "engine/model/error.h"
#include "engine/model/object.h"
#include "engine/model/syntax.h"

// What the rules_*.cc files share.
namespace sluice::validation {

inline constexpr std::size_t any_number = std::numeric_limits<std::size_t>::max();

// Applies rules to one place in an object. It keeps the first fault and spells the path only then.
// An inspector points to the one that it came from, so a variable may hold one step, not a chain.
class Inspector {
 public:
  explicit Inspector(std::optional<Error>& fault) : fault_(&fault) {}

  Inspector operator[](const char* member) const { return {this, Step::Member, member}; }
  Inspector entry(std::string_view key) const { return {this, Step::MapKey, key}; }
  Inspector item(std::size_t index) const { return {this, Step::Item, {}, index}; }

  bool failed() const { return fault_->has_value(); }
  void refuse(std::string_view message) const;
  void require(bool holds, const char* message) const {
    if (!holds) refuse(message);
  }

  void text(std::string_view value, std::size_t bytes_max = any_number) const;  // Any UTF-8.
  void required_text(std::string_view value, std::size_t bytes_max = any_number) const;
  void shaped(std::string_view value, const Syntax& shape) const;
  void shaped_if_set(std::string_view value, const Syntax& shape) const;
  void at_least(std::optional<std::int64_t> value, std::int64_t least) const;
  void time(std::optional<Timestamp> value) const;
  void duration(std::optional<Duration> value) const;  // Zero or more.
  void positive_duration(Duration value) const;
  void quantity(const Quantity& value) const;  // Zero or more.
  void signed_quantity(const Quantity& value) const;
  void count(std::size_t entries, std::size_t least, std::size_t most) const;

  // Calls `rule(inspector, element)` for each element, until there is a fault.
  template <class T, class Rule>
  void each(const List<T>& list, Rule rule) const {
    for (std::size_t i = 0; i < list.size() && !failed(); ++i) rule(item(i), list[i]);
  }

  // The same for a list that is a JSON object.
  template <class T, class Rule>
  void each_entry(const List<T>& map, const Syntax& keys, Rule rule) const {
    for (std::size_t i = 0; i < map.size() && !failed(); ++i) {
      key(map[i].name, i == 0 ? nullptr : &map[i - 1].name, keys);
      rule(entry(map[i].name), map[i]);
    }
  }

  // `member` is the JSON name of what `name_of` yields, or null for a list of names.
  template <class T, class NameOf = std::identity>
  void distinct(const List<T>& list, const char* member = nullptr, NameOf name_of = {}) const {
    if (list.size() < 2 || failed()) return;
    Names names;
    names.reserve(list.size());
    for (const T& element : list) names.emplace_back(std::invoke(name_of, element), names.size());
    refuse_repeat(names, member);
  }

  // A list of `least` to `most` elements, each with a `name` of its own.
  template <class T, class Rule>
  void each_named(const List<T>& list, std::size_t least, std::size_t most, const Syntax& names,
                  Rule rule) const {
    count(list.size(), least, most);
    distinct(list, "name", &T::name);
    each(list, [&](const Inspector& at, const T& element) {
      at["name"].shaped(element.name, names);
      rule(at, element);
    });
  }

 private:
  enum class Step : std::uint8_t { Root, Member, MapKey, Item };
  using Names = std::vector<std::pair<std::string_view, std::size_t>>;

  Inspector(const Inspector* parent, Step step, std::string_view name, std::size_t index = 0)
      : fault_(parent->fault_), parent_(parent), step_(step), name_(name), index_(index) {}

  std::string path() const;
  void key(const Text& name, const Text* previous, const Syntax& shape) const;
  void refuse_repeat(Names& names, const char* member) const;

  std::optional<Error>* fault_;
  const Inspector* parent_ = nullptr;
  Step step_ = Step::Root;
  std::string_view name_;
  std::size_t index_ = 0;
};

}  // namespace sluice::validation
