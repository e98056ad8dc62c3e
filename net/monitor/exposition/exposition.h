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
  using MetricLabel = std::pair<std::string_view, std::string_view>;
  using MetricLabels = std::initializer_list<MetricLabel>;

  // The samples up to the next call are of this family, and have the common label after their own.
  // The texts must last as long.
  void begin(const Family& family, std::optional<MetricLabel> common = {});

  template <class Number>
  void add(Number value, MetricLabels labels = {}) {
    add_line({}, labels, {}, static_cast<double>(value));
  }
  void add(const service::Histogram& histogram, MetricLabels labels = {});

  // A family of one sample.
  template <class Value>
  void add_family(const Family& family, const Value& value) {
    begin(family);
    add(value);
  }

  std::size_t size() const { return text_.size(); }
  std::string take() { return std::exchange(text_, {}); }  // What was added since the last call.

 private:
  void add_line(std::string_view suffix, MetricLabels labels, std::string_view bound, double value);

  std::string_view name_;
  std::optional<MetricLabel> common_;
  std::string text_;
};

}  // namespace sluice::monitor
