#include "files/spectrum_plot.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "text.hpp"

namespace tesseral::cli {
namespace {

constexpr int left = 80;
constexpr int width = 520;
constexpr int height = 360;
constexpr int margin = 10;
constexpr int panel_height = height + margin + 56;
constexpr int line_height = 16;
/// About that of a letter.
constexpr int letter_width = 7;
/// Okabe and Ito's colours, which stay apart for colour-blind readers.
constexpr std::array colours{"#000000", "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"};

std::string escaped(const std::string& given) {
  std::string text;
  for (const char letter : printable(given))
    text += letter == '<' || letter == '>' || letter == '&' ? formatted("&#%d;", letter) : std::string(1, letter);
  return text;
}

std::string label(double x, double y, const char* anchor, const std::string& markup) {
  return formatted(R"(<text x="%.1f" y="%.1f" text-anchor="%s">)", x, y, anchor) + markup + "</text>\n";
}

std::string line(double x1, double y1, double x2, double y2, const char* colour, const char* dashes = "none") {
  return formatted(R"(<line x1="%.1f" y1="%.1f" x2="%.1f" y2="%.1f" stroke="%s" stroke-dasharray="%s"/>)"
                   "\n",
                   x1, y1, x2, y2, colour, dashes);
}

/// One pair of logarithmic axes. Degree 0 has no place on them.
class Panel {
 public:
  explicit Panel(const std::vector<Series>& series)
      : series_(series), last_degree_(std::max(2.0, static_cast<double>(series[0].values.size()) - 1)) {
    double least = HUGE_VAL;
    double most = 0;
    for (const Series& one : series) {
      for (std::size_t l = 1; l < one.values.size(); ++l) {
        most = std::max(most, one.values[l]);
        if (one.values[l] > 0) least = std::min(least, one.values[l]);
      }
    }
    if (most == 0) return;
    // Rounding noise would otherwise take most of the height.
    top_ = static_cast<int>(std::floor(std::log10(most))) + 1;
    bottom_ = std::max(top_ - 16, static_cast<int>(std::floor(std::log10(least))));
  }

  std::string axes(const std::string& quantity) const {
    std::string svg;
    for (int power = bottom_; power <= top_; ++power) {
      const double at = y(std::pow(10.0, power));
      svg += line(left, at, left + width, at, "#ddd") +
             label(left - 6, at + 4, "end", formatted(R"(10<tspan dy="-5" font-size="9">%d</tspan>)", power));
    }
    for (const int degree : {1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10000}) {
      if (degree > last_degree_) break;
      svg += line(x(degree), margin, x(degree), margin + height, "#ddd") +
             label(x(degree), margin + height + 16, "middle", std::to_string(degree));
    }
    return svg +
           formatted(R"(<rect x="%d" y="%d" width="%d" height="%d" fill="none" stroke="black"/>)", left, margin, width,
                     height) +
           label(left + width / 2.0, margin + height + 36, "middle", "degree") +
           R"svg(<g transform="rotate(-90)">)svg" + label(-margin - height / 2.0, 24, "middle", escaped(quantity)) +
           "</g>\n";
  }

  std::string curves() const {
    std::string svg;
    for (std::size_t i = 0; i < series_.size(); ++i) {
      const Series& one = series_[i];
      const char* colour = colours[i % colours.size()];
      const char* dashes = std::array{"none", "6 3", "2 2", "8 3 2 3"}[i / colours.size() % 4];
      svg += formatted(R"(<polyline fill="none" stroke="%s" stroke-dasharray="%s" stroke-width="1.5" points=")", colour,
                       dashes);
      for (std::size_t l = 1; l < one.values.size(); ++l)
        svg += formatted("%.1f,%.1f ", x(static_cast<double>(l)), y(one.values[l]));
      svg += "\"/>\n" + legend(i, colour, dashes, escaped(one.name));
    }
    return svg;
  }

  /// Both pass a little above the first series, in the middle of the axis.
  std::string guides() const {
    const std::vector<double>& values = series_[0].values;
    const auto middle = static_cast<std::size_t>(std::ceil(std::sqrt(last_degree_)));
    const double value =
        middle < values.size() && values[middle] > 0 ? 3 * values[middle] : std::pow(10.0, (top_ + bottom_) / 2.0);
    const auto guide = [&](std::size_t row, double slope, const char* dashes, const char* name) {
      const auto anchor = static_cast<double>(middle);
      const auto degree_at = [&](int power) { return anchor * std::pow(std::pow(10.0, power) / value, 1 / slope); };
      const auto at = [&](double degree) { return y(value * std::pow(degree / anchor, slope)); };
      const double first = std::clamp(degree_at(top_), std::sqrt(anchor), last_degree_);
      const double last = std::clamp(degree_at(bottom_), first, last_degree_);
      return line(x(first), at(first), x(last), at(last), "#777", dashes) +
             legend(series_.size() + row, "#777", dashes, name);
    };
    return guide(0, -3, "7 4", "slope \u22123") + guide(1, -5.0 / 3, "2 3", "slope \u22125/3");
  }

 private:
  double x(double degree) const { return left + width * std::log(degree) / std::log(last_degree_); }
  double y(double value) const {
    return margin + height * std::clamp((top_ - std::log10(value)) / (top_ - bottom_), 0.0, 1.0);
  }
  static std::string legend(std::size_t row, const char* colour, const char* dashes, const std::string& markup) {
    const double at = margin + 10 + line_height * static_cast<double>(row);
    return line(left + width + 12, at, left + width + 36, at, colour, dashes) +
           label(left + width + 42, at + 4, "start", markup);
  }

  const std::vector<Series>& series_;
  double last_degree_;
  int top_ = 1;
  int bottom_ = 0;
};

/// In the order of their first series. What has no units is not known to share them.
std::vector<std::vector<Series>> by_units(const std::vector<Series>& all) {
  std::vector<std::vector<Series>> groups;
  for (const Series& one : all) {
    const auto home = std::ranges::find_if(
        groups, [&](const auto& group) { return !one.units.empty() && group[0].units == one.units; });
    (home == groups.end() ? groups.emplace_back() : *home).push_back(one);
  }
  return groups;
}

}  // namespace

std::string plot_spectra(const std::vector<std::string>& title, const std::vector<Series>& energies,
                         const std::vector<Series>& powers) {
  std::string body;
  int offset = line_height;
  int right = left + width + 150;
  const auto make_room = [&](int start, const std::string& text) {
    right = std::max(right, start + letter_width * static_cast<int>(std::min<std::size_t>(text.size(), 200)));
  };
  for (const std::string& text : title) {
    const bool is_first = &text == title.data();
    body += label(left, offset += line_height, "start",
                  is_first ? R"(<tspan font-weight="bold">)" + escaped(text) + "</tspan>" : escaped(text));
    make_room(left, text);
  }
  const auto add_panel = [&](const std::vector<Series>& series, const std::string& quantity, bool has_guides) {
    const Panel panel(series);
    body += formatted(R"svg(<g transform="translate(0 %d)">)svg", offset + 6) +
            panel.axes(quantity + (series[0].units.empty() ? "" : ", " + series[0].units)) +
            (has_guides ? panel.guides() : "") + panel.curves() + "</g>\n";
    offset += std::max(panel_height, 2 * margin + line_height * static_cast<int>(series.size() + 1));
    for (const Series& one : series) make_room(left + width + 50, one.name);
  };
  if (!energies.empty()) add_panel(energies, "kinetic energy", true);
  for (const std::vector<Series>& group : by_units(powers)) add_panel(group, "power", false);
  return formatted(
             R"(<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="12">)",
             right, offset) +
         "\n<rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n" + body + "</svg>\n";
}

}  // namespace tesseral::cli
