#include "options.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <regex>
#include <sstream>

namespace tesseral::cli {
namespace {

/// Lower case, without the spaces around it, and with the multiplication sign as 'x'.
std::string tidy(std::string typed) {
  const std::string times = "\xc3\x97";
  for (auto at = typed.find(times); at != std::string::npos; at = typed.find(times))
    typed.replace(at, times.size(), "x");
  return lower_case(trimmed(typed));
}

std::optional<Index> whole_number(const std::string& typed) {
  const std::string digits = tidy(typed);
  Index value = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  if (error != std::errc() || end != digits.data() + digits.size()) return std::nullopt;
  return value;
}

std::optional<std::array<Index, 2>> two_sizes(const std::string& typed) {
  const std::size_t cross = typed.find('x');
  if (cross == std::string::npos) return std::nullopt;
  const auto first = whole_number(typed.substr(0, cross));
  const auto second = whole_number(typed.substr(cross + 1));
  if (!first || !second || *first < 1 || *second < 1) return std::nullopt;
  return std::array{*first, *second};
}

/// The spacing of the longitudes comes first, as in MARS.
std::optional<Grid> grid_with_spacing(const std::string& typed) {
  const std::vector<std::string> parts = split(typed, '/');
  const std::array spacings{real_number(parts.front()), real_number(parts.back())};
  if (parts.size() > 2 || !spacings[0] || !spacings[1]) return std::nullopt;
  const auto steps_in = [&](double span, double spacing) {
    const double steps = span / spacing;
    // A third of a degree is typed with a few digits.
    if (std::isnan(steps) || steps < 1 || steps > 1e9 ||
        std::abs(steps - std::round(steps)) > 2e-4 * std::min(steps, 1000.0))
      throw InputError("--grid is \"" + typed + "\"; a spacing in degrees must be positive, and divide 360 and 180");
    return std::llround(steps);
  };
  return Grid::equiangular(steps_in(180, *spacings[1]) + 1, steps_in(360, *spacings[0]));
}

}  // namespace

std::array<int, 2> parse_mesh(const std::string& typed) {
  const auto sizes = two_sizes(tidy(typed));
  if (!sizes || std::ranges::max(*sizes) > std::numeric_limits<int>::max()) {
    throw InputError("--mesh is \"" + typed + "\"; it must be HxW with positive sizes, such as 2x3");
  }
  return {static_cast<int>((*sizes)[0]), static_cast<int>((*sizes)[1])};
}

std::optional<GridKind> parse_grid_kind(const std::string& typed) {
  std::string wanted = tidy(typed);
  std::ranges::replace(wanted, '-', '_');
  for (const GridKind kind : {GridKind::gauss, GridKind::lobatto, GridKind::equiangular, GridKind::cell_centered}) {
    if (wanted == name(kind)) return kind;
  }
  return std::nullopt;
}

std::optional<Grid> parse_grid(const std::string& typed) {
  const std::string plain = tidy(typed);
  if (plain.starts_with('f') || plain.starts_with('o')) {
    const auto half = whole_number(plain.substr(1));
    if (half && *half > 0 && *half <= std::numeric_limits<int>::max())
      return plain[0] == 'o' ? Grid::octahedral(*half) : Grid::gauss(2 * *half, 4 * *half);
  }
  if (const std::string nested = ":nested"; plain.starts_with('h')) {
    const bool is_nested = plain.ends_with(nested);
    if (const auto nside = whole_number(plain.substr(1, plain.size() - 1 - (is_nested ? nested.size() : 0))))
      return Grid::healpix(*nside, is_nested ? PixelOrder::nested : PixelOrder::ring);
  }
  if (const std::string prefix = "reduced:"; plain.starts_with(prefix)) {
    std::vector<Index> lengths;
    std::istringstream list(plain.substr(prefix.size()));
    for (std::string length; std::getline(list, length, ',');)
      lengths.push_back(parse_count("a ring length of --grid", length, 1));
    return Grid::reduced_gauss(lengths);
  }
  if (const std::size_t colon = plain.find(':'); colon != std::string::npos) {
    const auto kind = parse_grid_kind(plain.substr(0, colon));
    const auto sizes = two_sizes(plain.substr(colon + 1));
    if (kind && sizes) return Grid(*kind, (*sizes)[0], (*sizes)[1]);
  }
  return grid_with_spacing(plain);
}

std::optional<Index> parse_classic_grid(const std::string& typed) {
  const std::string plain = tidy(typed);
  return plain.starts_with('n') ? whole_number(plain.substr(1)) : std::nullopt;
}

Index parse_degree(const std::string& option, const std::string& typed) {
  static const std::regex prefix("^t(l|q|co?)?(?=[0-9])");
  const std::string plain = tidy(typed);
  return parse_count(option, plain.starts_with('t') ? std::regex_replace(plain, prefix, "") : typed, 0);
}

std::array<Index, 2> parse_band(const std::string& typed) {
  const std::size_t dash = typed.find_first_of("-/");
  if (dash == std::string::npos)
    throw InputError("--band is \"" + typed + "\"; it must be the lowest and the highest degree to keep, such as 6-42");
  const std::array band{parse_degree("the start of --band", typed.substr(0, dash)),
                        parse_degree("the end of --band", typed.substr(dash + 1))};
  if (band[0] > band[1]) throw InputError("--band is \"" + typed + "\"; the lowest degree must come first");
  return band;
}

Index parse_count(const std::string& option, const std::string& typed, Index least) {
  const auto value = whole_number(typed);
  if (!value || *value < least || *value > std::numeric_limits<int>::max()) {
    throw InputError(option + " is \"" + typed + "\"; it must be a whole number from " + std::to_string(least) +
                     " to " + std::to_string(std::numeric_limits<int>::max()));
  }
  return *value;
}

double parse_real(const std::string& option, const std::string& typed) {
  const std::optional<double> value = real_number(typed);
  if (!value || !std::isfinite(*value))
    throw InputError(option + " is \"" + typed + "\"; it must be a finite number, such as -1.5 or 6.371e6");
  return *value;
}

Selection parse_selection(const std::string& typed) {
  const std::size_t sign = typed.find('=');
  Selection selection{composed(trimmed(typed.substr(0, sign))), split(composed(typed.substr(sign + 1)), ',')};
  const auto is_malformed = [](const std::string& value) {
    const std::vector<std::string> ends = split(value, '/');
    return ends.size() > 2 || ends.front().empty() || ends.back().empty();
  };
  if (sign == std::string::npos || selection.name.empty() || std::ranges::any_of(selection.values, is_malformed)) {
    throw InputError("--select is \"" + typed +
                     "\"; it must be DIMENSION=VALUE, with commas in a list and one slash in a range, "
                     "such as level=500,850 or time=2020-01-01/2020-01-31");
  }
  return selection;
}

std::pair<std::string, Index> parse_index(const std::string& typed) {
  const std::size_t sign = typed.rfind('=');
  if (sign == std::string::npos)
    throw InputError("--at is \"" + typed + "\"; it must be DIMENSION=INDEX, such as time=0");
  return {composed(trimmed(typed.substr(0, sign))), parse_count("the index of --at", typed.substr(sign + 1), 0)};
}

Spectrum spectrum_for(const Options& options, const Grid& grid, Index most) {
  const bool is_regular = grid.kind() == GridKind::equiangular || grid.kind() == GridKind::cell_centered;
  if (is_regular && options.mode == AnalysisMode::quadrature) most = std::min(most, (grid.rings() - 1) / 2);
  const Index truncation =
      options.truncation.value_or(std::min({grid.max_exact_truncation(), Spectrum::max_truncation, most}));
  return Spectrum::trapezoidal(truncation, options.max_order.value_or(truncation));
}

SyntheticCase synthetic_case(const Options& options) {
  const Grid grid = options.grid.value_or(Grid::lobatto(721, 1440));
  const bool reference = !options.grid && !options.truncation && !options.max_order;
  return {grid, reference ? Spectrum::trapezoidal(719, 720) : spectrum_for(options, grid),
          options.dtype.value_or(DType::f32), options.fields.value_or(8)};
}

}  // namespace tesseral::cli
