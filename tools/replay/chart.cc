#include "tools/replay/chart.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/model/syntax.h"

namespace sluice::replay {
namespace {

// In pixels.
constexpr std::size_t margin = 16;
constexpr std::size_t label_width = 130;
constexpr std::size_t panel_width = 250;
constexpr double bar_width_max = 180;
constexpr std::size_t row_height = 16;

// Told apart with any colour vision.
constexpr std::array colours{"#0072b2", "#e69f00", "#009e73", "#cc79a7",
                             "#56b4e9", "#d55e00", "#777777"};

struct Panel {
  std::string_view title;
  double Figures::*value;
  std::string (*format)(double);
};

constexpr std::array<Panel, 3> panels{{
    {"Mean wait", &Figures::mean_wait, format_wait},
    {"Longest wait", &Figures::longest_wait, format_wait},
    {"Mean bounded slowdown", &Figures::mean_slowdown,
     [](double slowdown) { return fmt::format("{:.2f}", slowdown); }},
}};

std::string as_xml(std::string_view text) {
  std::string escaped;
  for (const char c : printable(text)) {
    escaped += c == '&' ? "&amp;" : c == '<' ? "&lt;" : c == '>' ? "&gt;" : std::string(1, c);
  }
  return escaped;
}

class Chart {
 public:
  explicit Chart(std::span<const Replay> replays) : replays_(replays) {
    for (const Replay& replay : replays) {
      widen_for(replay.all);
      for (const auto& [size, figures] : replay.by_size) widen_for(figures);
    }
  }

  std::string draw() {
    for (std::size_t i = 0; i < replays_.size(); ++i, y_ += row_height) {
      add_bar(margin, row_height, i, replays_[i].file);
    }
    y_ += row_height;
    for (std::size_t i = 0; i < panels.size(); ++i) add_text(left_of(i), panels.at(i).title, true);
    y_ += row_height / 2;
    add_group("All jobs", [](const Replay& replay) { return &replay.all; });
    for (std::size_t size = 0; size < size_ranges.size(); ++size) {
      add_group(fmt::format("Size {}", size_ranges.at(size).name), [size](const Replay& replay) {
        const auto found = replay.by_size.find(size);
        return found != replay.by_size.end() ? &found->second : nullptr;
      });
    }
    return fmt::format(
        R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" )"
        R"(font-family="sans-serif" font-size="12" fill="#222">)"
        "\n<title>Waits and slowdown of the replayed jobs</title>\n"
        R"(<rect width="100%" height="100%" fill="white"/>)"
        "\n{2}</svg>\n",
        left_of(panels.size()), y_ + margin, body_);
  }

 private:
  static std::size_t left_of(std::size_t panel) {
    return margin + label_width + panel * panel_width;
  }

  void widen_for(const Figures& figures) {
    for (std::size_t i = 0; i < panels.size(); ++i) {
      largest_.at(i) = std::max(largest_.at(i), figures.*panels.at(i).value);
    }
  }

  // `figures_in` gives null if a replay has no such jobs.
  template <class FiguresIn>
  void add_group(std::string_view name, FiguresIn figures_in) {
    if (std::ranges::none_of(replays_, figures_in)) return;
    y_ += row_height;
    add_text(margin, name, true);
    for (std::size_t file = 0; file < replays_.size(); ++file, y_ += row_height) {
      const Figures* figures = figures_in(replays_[file]);
      for (std::size_t i = 0; figures != nullptr && i < panels.size(); ++i) {
        const double value = figures->*panels.at(i).value;
        const double width = value > 0 ? bar_width_max * value / largest_.at(i) : 0;
        add_bar(left_of(i), 1 + static_cast<std::size_t>(width), file, panels.at(i).format(value));
      }
    }
  }

  void add_bar(std::size_t x, std::size_t width, std::size_t file, std::string_view label) {
    body_ += fmt::format(R"(<rect x="{}" y="{}" width="{}" height="{}" fill="{}"/>)", x, y_, width,
                         row_height - 3, colours.at(file % colours.size()));
    add_text(x + width + 4, label, false);
  }

  void add_text(std::size_t x, std::string_view text, bool is_bold) {
    body_ += fmt::format("<text x=\"{}\" y=\"{}\"{}>{}</text>\n", x, y_ + row_height - 5,
                         is_bold ? R"( font-weight="bold")" : "", as_xml(text));
  }

  std::span<const Replay> replays_;
  std::array<double, panels.size()> largest_{};
  std::size_t y_ = margin;
  std::string body_;
};

}  // namespace

std::string draw_chart(std::span<const Replay> replays) { return Chart(replays).draw(); }

}  // namespace sluice::replay
