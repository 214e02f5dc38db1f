#include "transform/order_norms.hpp"

#include <cmath>
#include <limits>

#include "math/fixed_point.hpp"

namespace tesseral {

OrderNorms::OrderNorms(const Group& group, const DegreeTable& table, Index capacity)
    : group_(group),
      table_(table),
      own_sums_(capacity * table.lines),
      largest_(std::make_shared<Words>(capacity)),
      words_(std::make_shared<Words>(2 * capacity)),
      totals_(capacity) {}

void OrderNorms::find(const ConstView& coefficients, std::span<const double> weights, Range fields) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const Index count = fields.size();
  has_doubles_ = real_of(coefficients.dtype()) == DType::f64;
  state_of(group_).backend->sum_order_squares({table_, coefficients, weights.data(), fields, own_sums_.data()});

  double* const sizes = totals_.data();
  std::fill_n(sizes, count, 0);
  for (Index order = 0; order < table_.lines; ++order) {
    const double* const sums = &own_sums_[order * count];
    for (Index i = 0; i < count; ++i) sizes[i] = std::max(sizes[i], std::min(infinity, std::abs(sums[i])));
  }
  for (Index i = 0; i < count; ++i) (*largest_)[i] = std::bit_cast<std::uint64_t>(sizes[i]);
  group_reduce(group_, largest_, count, Combine::maximum);

  double* const scales = sizes;
  for (Index i = 0; i < count; ++i)
    scales[i] = DegreeProducts::power_of_two(-DegreeProducts::exponent_of((*largest_)[i]));
  std::uint64_t* const words = words_->data();
  std::fill_n(words, 2 * count, 0);
  for (Index order = 0; order < table_.lines; ++order) {
    const double* const sums = &own_sums_[order * count];
    const double units = (table_.host_lines[order].is_zonal ? 1 : 2) * DegreeProducts::word;
    for (Index i = 0; i < count; ++i) {
      const double term = sums[i] * scales[i] * units;
      words[i] += fixed_point::high_word(term);
      words[count + i] += fixed_point::low_word(term);
    }
  }
  group_reduce(group_, words_, 2 * count, Combine::sum);
  for (Index i = 0; i < count; ++i)
    totals_[i] = static_cast<double>(fixed_point::value_of((*words_)[i], (*words_)[count + i]) / DegreeProducts::word /
                                     totals_[i]);
}

bool OrderNorms::is_sound(Index field) const {
  const auto size = std::bit_cast<double>((*largest_)[field]);
  return size < 0x1p900 && (size > 0x1p-800 || !has_doubles_);
}

}  // namespace tesseral
