#include "tools/bench/peers/results.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "tools/command/output.h"

namespace sluice::bench {
namespace {

std::string with_commas(double value) {
  std::string digits = std::to_string(std::llround(value));
  for (auto at = std::ssize(digits) - 3; at > 0; at -= 3) digits.insert(at, 1, ',');
  return digits;
}

// The rounds differ by far more than the digits that this drops.
std::string rate_text(double rate) {
  const double step = std::pow(10, std::max(std::floor(std::log10(rate)) - 2, 0.0));
  return with_commas(std::round(rate / step) * step);
}

void print_table(std::span<StoreRates> stores) {
  Table table(
      {"STORE", "LIFECYCLES/S", "LOWEST", "HIGHEST", "SLUICE / STORE", "LOWEST", "HIGHEST"});
  for (auto& [store, rates, ratios] : stores) {
    std::vector<std::string> cells{store};
    for (const double percent : {50, 0, 100}) cells.push_back(rate_text(rates.percentile(percent)));
    for (const double percent : {50, 0, 100}) {
      const double ratio = ratios.percentile(percent);
      cells.push_back(ratio > 0 ? fmt::format("{:.1f}x", ratio) : "");
    }
    table.add(std::move(cells));
  }
  table.print_rows();
}

}  // namespace

void print_rates(std::span<FormRates> forms) {
  for (FormRates& form : forms) {
    if (&form != forms.data()) print_line("");
    print_line(form.title);
    print_table(form.stores);
  }
}

std::string draw_chart(std::span<FormRates> forms) {
  constexpr int width = 720;
  constexpr int left = 175;
  constexpr int bar_width_max = width - left - 90;
  constexpr int top = 44;
  constexpr int title_height = 30;
  constexpr int row_height = 40;
  constexpr int bar_height = 26;
  constexpr std::string_view ink = "#757d87";

  double highest = 0;
  int bottom = top;
  for (FormRates& form : forms) {
    for (StoreRates& store : form.stores) highest = std::max(highest, store.rates.percentile(100));
    bottom += title_height + row_height * static_cast<int>(form.stores.size());
  }
  const auto x_of = [&](double rate) { return left + rate / highest * bar_width_max; };

  std::string svg = fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" )"
      R"(role="img" font-family="system-ui, sans-serif" font-size="15" fill="{2}">)"
      "\n<title>Durable lifecycles per second, by store</title>\n"
      R"(<text x="{3}" y="24" font-size="17" font-weight="600">Durable lifecycles per second</text>)"
      "\n"
      R"(<text x="{3}" y="{4}" font-size="13">)"
      "Bars show the median round, and lines the lowest to the highest.</text>\n",
      width, bottom + 24, ink, left, bottom + 12);
  int y = top;
  const auto draw_bar = [&](const std::string& store, Samples& rates) {
    const int middle = y + bar_height / 2;
    const int baseline = middle + 5;
    const double high = x_of(rates.percentile(100));
    svg += fmt::format(R"(<text x="{}" y="{}" text-anchor="end" font-weight="600">{}</text>)",
                       left - 12, baseline, store);
    svg += fmt::format(R"(<rect x="{}" y="{}" width="{:.1f}" height="{}" fill="{}"/>)", left, y,
                       x_of(rates.median()) - left, bar_height,
                       store.starts_with("sluice") ? "#2f81f7" : "#8c959f");
    svg += fmt::format(
        R"(<path d="M{0:.1f} {2}H{1:.1f}M{0:.1f} {3}v12M{1:.1f} {3}v12" stroke="#d9730d" )"
        R"(stroke-width="2"/>)",
        x_of(rates.percentile(0)), high, middle, middle - 6);
    svg += fmt::format(R"(<text x="{:.1f}" y="{}" font-weight="600">{}</text>)"
                       "\n",
                       high + 10, baseline, rate_text(rates.median()));
    y += row_height;
  };
  for (FormRates& form : forms) {
    svg += fmt::format(R"(<text x="{}" y="{}">{}</text>)"
                       "\n",
                       left, y + 16, form.title);
    y += title_height;
    for (StoreRates& measured : form.stores) draw_bar(measured.store, measured.rates);
  }
  return svg + "</svg>\n";
}

}  // namespace sluice::bench
