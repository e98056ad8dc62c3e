#include "net/monitor/exposition/exposition.h"

#include <fmt/core.h>

#include <cmath>
#include <iterator>

namespace sluice::monitor {
namespace {

void write_label(std::string& out, char separator, std::string_view name, std::string_view value) {
  out += separator;
  out += name;
  out += "=\"";
  for (const char c : value) {
    if (c == '\\' || c == '"' || c == '\n') out += '\\';
    out += c == '\n' ? 'n' : c;
  }
  out += '"';
}

}  // namespace

void Exposition::begin(const Family& family, std::optional<MetricLabel> common) {
  common_ = common;
  name_ = family.name;
  text_ += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", family.name, family.help, family.type);
}

void Exposition::add(const service::Histogram& histogram, MetricLabels labels) {
  std::uint64_t total = 0;
  for (std::size_t i = 0; i < histogram.counts().size(); ++i) {
    total += histogram.counts()[i];
    const bool is_last = i == histogram.bounds().size();
    add_line("_bucket", labels, is_last ? "+Inf" : fmt::format("{}", histogram.bounds()[i]),
             static_cast<double>(total));
  }
  add_line("_sum", labels, {}, histogram.sum());
  add_line("_count", labels, {}, static_cast<double>(total));
}

void Exposition::add_line(std::string_view suffix, MetricLabels labels, std::string_view bound,
                          double value) {
  text_ += name_;
  text_ += suffix;
  char separator = '{';
  for (const auto& [name, text] : labels)
    write_label(text_, std::exchange(separator, ','), name, text);
  if (common_) write_label(text_, std::exchange(separator, ','), common_->first, common_->second);
  if (!bound.empty()) write_label(text_, std::exchange(separator, ','), "le", bound);
  if (separator == ',') text_ += '}';
  if (std::isfinite(value)) {
    fmt::format_to(std::back_inserter(text_), " {}\n", value);
  } else {
    text_ += std::isnan(value) ? " NaN\n" : " +Inf\n";  // No figure is negative.
  }
}

}  // namespace sluice::monitor
