#include "options.hpp"

#include <cmath>
#include <cstdlib>

using namespace tesseral;
using namespace tesseral::cli;

namespace {

template <class Holds>
void unless_refused(const Holds& holds) {
  try {
    if (!holds()) std::abort();
  } catch (const InputError&) {
    return;
  } catch (const Error&) {
    return;
  }
}

}  // namespace

/// The input is the value of an option.
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  const std::string typed(data, size);
  unless_refused([&] { return std::ranges::min(parse_mesh(typed)) > 0; });
  unless_refused([&] { return std::isfinite(parse_real("--fill", typed)); });
  unless_refused([&] { return parse_index(typed).second >= 0; });
  unless_refused([&] { return !parse_selection(typed).values.empty(); });
  unless_refused([&] { return parse_degree("--truncation", typed) >= 0; });
  unless_refused([&] { return parse_band(typed)[0] >= 0 && parse_band(typed)[0] <= parse_band(typed)[1]; });
  unless_refused([&] {
    const Grid grid = parse_grid(typed).value_or(Grid::gauss(2, 4));
    return grid.rings() > 0 && grid.rings() <= Grid::max_rings && grid.longest_ring() <= Grid::max_ring_length &&
           grid.points() >= grid.rings() && grid.max_exact_truncation() < grid.rings();
  });
  return 0;
}
