#include "options.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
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

Grid parse_grid(const std::string& typed) {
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
    if (kind && sizes) return {*kind, (*sizes)[0], (*sizes)[1]};
  }
  throw InputError("--grid is \"" + typed +
                   "\"; it must be KIND:NLATxNLON, where KIND is gauss, lobatto, equiangular or cell-centered; a full "
                   "or octahedral Gaussian grid such as F320 or O320; HEALPix as H128 or H128:nested; or "
                   "reduced:N,N,... with each ring's length");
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

std::pair<std::string, Index> parse_selection(const std::string& typed) {
  const std::size_t sign = typed.rfind('=');
  if (sign == std::string::npos)
    throw InputError("--at is \"" + typed + "\"; it must be DIMENSION=INDEX, such as time=0");
  return {trimmed(typed.substr(0, sign)), parse_count("the index of --at", typed.substr(sign + 1), 0)};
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
