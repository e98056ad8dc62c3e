#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "net/service/stats/histogram.h"

namespace sluice::monitor {

struct Family {
  std::string_view name;
  std::string_view type;  // "counter", "gauge" or "histogram".
  std::string_view help;  // One line, without a backslash.
};

// Prometheus' text format.
class Exposition {
 public:
  static constexpr std::string_view content_type = "text/plain; version=0.0.4; charset=utf-8";
  using Tag = std::pair<std::string_view, std::string_view>;
  using Tags = std::initializer_list<Tag>;

  // The samples up to the next call are of this family, and have the common tag after their own.
  // The texts must last as long.
  void begin(const Family& family, std::optional<Tag> common = {});

  template <class Number>
  void add(Number value, Tags tags = {}) {
    add_line({}, tags, {}, static_cast<double>(value));
  }
  void add(const service::Histogram& histogram, Tags tags = {});

  // A family of one sample.
  template <class Value>
  void add_family(const Family& family, const Value& value) {
    begin(family);
    add(value);
  }

  std::size_t size() const { return text_.size(); }
  std::string take() { return std::exchange(text_, {}); }  // What was added since the last call.

 private:
  void add_line(std::string_view suffix, Tags tags, std::string_view bound, double value);

  std::string_view name_;
  std::optional<Tag> common_;
  std::string text_;
};

}  // namespace sluice::monitor
