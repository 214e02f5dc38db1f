#include <bit>
#include <cmath>
#include <limits>

#include "backend/degree_kernels.hpp"
#include "base/float_mode.hpp"
#include "base/view_checks.hpp"
#include "comm/agreement.hpp"
#include "math/fixed_point.hpp"
#include "tesseral/detail/dispatch.hpp"
#include "tesseral/detail/stand_in.hpp"

namespace tesseral::detail {
namespace {

/// Neighbouring points of one ring in one block.
struct Stretch {
  Index offset;  ///< In the first field.
  Index count;
  double weight;  ///< Of each point. Those of the whole grid add up to 1.
};

std::vector<Stretch> stretches_of(const Grid& grid, std::span<const Segment> own, const ConstView& values) {
  check_view("values", values);
  if (values.ndim() != 3 || !values.device().is_cpu())
    fail(Status::invalid_argument, "values must be [blocks, fields, block length], on the cpu");
  const std::vector<double> weights = grid.weights();
  const Index length = values.shape()[2];
  std::vector<Stretch> stretches;
  Index point = 0;
  for (const Segment& segment : own) {
    const Index end = point + segment.count;
    if (end > values.shape()[0] * length) fail(Status::shape_mismatch, "values has too few points for the segments");
    const double weight = weights.at(segment.ring) / static_cast<double>(2 * grid.ring_length(segment.ring));
    for (; point < end; point += stretches.back().count) {
      stretches.push_back({point / length * values.strides()[0] + point % length * values.strides()[2],
                           std::min(end - point, length - point % length), weight});
    }
  }
  return stretches;
}

/// Calls `visit(field, first point, count, stride, weight)`, in the order in which a model's array lies in memory.
template <class T, class Visit>
void for_each_stretch(std::span<const Stretch> stretches, const ConstView& values, Range fields, const Visit& visit) {
  T* const data = static_cast<T*>(const_cast<void*>(values.data()));
  const Index together = values.shape()[0] > 1 ? fields.size() : 1;
  for (Index first = fields.begin; first < fields.end; first += together) {
    for (const Stretch& stretch : stretches) {
      for (Index field = first; field < first + together; ++field)
        visit(field, data + stretch.offset + field * values.strides()[1], stretch.count, values.strides()[2],
              stretch.weight);
    }
  }
}

/// Without the sign, bits are in the order of the values, with NaN last.
std::uint64_t size_bits(double value) { return std::bit_cast<std::uint64_t>(std::abs(value)); }

/// A field's largest value is this many high words of its sum, at most.
constexpr double high_words = 0x1p50;

template <class T>
void summarize(const Group& group, std::span<const Stretch> stretches, const ConstView& values,
               const std::shared_ptr<Words>& largest, const std::shared_ptr<Words>& sums, GridSummary& summary) {
  const Index fields = values.shape()[1];
  const Index shares = std::min<Index>(fields, group.threads());
  const auto in_shares = [&](const auto& visit) {
    state_of(group).backend->share_on_host(shares, [&](Index share) {
      for_each_stretch<T>(stretches, values, Range{0, fields}.share(share, shares), visit);
    });
  };
  in_shares([&](Index field, const T* points, Index count, Index stride, double /*weight*/) {
    T least = std::numeric_limits<T>::infinity();
    T greatest = -least;
    bool has_nan = false;
    for (Index i = 0; i < count; ++i) {
      least = std::min(least, points[i * stride]);
      greatest = std::max(greatest, points[i * stride]);
      has_nan |= std::isnan(points[i * stride]);
    }
    summary.own_least[field] = std::min<double>(summary.own_least[field], least);
    summary.own_greatest[field] = std::max<double>(summary.own_greatest[field], greatest);
    // The second word tells the signs of infinite values apart.
    (*largest)[field] = std::max((*largest)[field], size_bits(has_nan ? std::nan("") : std::max<double>(0, greatest)));
    (*largest)[fields + field] = std::max((*largest)[fields + field], size_bits(std::min<double>(0, least)));
  });
  group_reduce(group, largest, 2 * fields, Combine::maximum);
  const auto size_of_field = [&](Index field) { return std::max((*largest)[field], (*largest)[fields + field]); };
  for (Index field = 0; field < fields; ++field)
    summary.means[field] = std::ldexp(1.0, -DegreeProducts::exponent_of(size_of_field(field)));
  in_shares([&](Index field, const T* points, Index count, Index stride, double weight) {
    const double scale = summary.means[field];
    std::uint64_t high = 0;
    std::uint64_t low = 0;
    const auto add = [&, units = weight * high_words](double value) {
      high += fixed_point::high_word(value * scale * units);
      low += fixed_point::low_word(value * scale * units);
    };
    if (stride == 1) {
      std::for_each_n(points, count, add);
    } else {
      for (Index i = 0; i < count; ++i) add(points[i * stride]);
    }
    (*sums)[2 * field] += high;
    (*sums)[2 * field + 1] += low;
  });
  group_reduce(group, sums, 2 * fields, Combine::sum);
  for (Index field = 0; field < fields; ++field) {
    const long double sum = fixed_point::value_of((*sums)[2 * field], (*sums)[2 * field + 1]);
    double& mean = summary.means[field];
    mean = DegreeProducts::is_finite(size_of_field(field))
               ? static_cast<double>(sum / high_words / mean)
               : std::bit_cast<double>((*largest)[field]) - std::bit_cast<double>((*largest)[fields + field]);
  }
}

}  // namespace

GridSummary summarize_grid(const Group& group, const Grid& grid, std::span<const Segment> own,
                           const ConstView& values) {
  const DefaultFloatMode mode;
  constexpr double infinity = std::numeric_limits<double>::infinity();
  GridSummary summary;
  std::vector<Stretch> stretches;
  std::shared_ptr<Words> largest;
  std::shared_ptr<Words> sums;
  agree_on_call(group, "summarize_grid", [&](Terms& terms) {
    stretches = stretches_of(grid, own, values);
    const Index fields = values.shape()[1];
    summary = {std::vector<double>(fields), std::vector(fields, infinity), std::vector(fields, -infinity)};
    largest = std::make_shared<Words>(2 * fields);
    sums = std::make_shared<Words>(2 * fields);
    terms.add("the number of fields", fields);
  });
  with_precision(values.dtype(), [&]<class T>(T) { summarize<T>(group, stretches, values, largest, sums, summary); });
  return summary;
}

void spread_means(const Grid& grid, std::span<const Segment> own, std::span<const double> means, const View& values) {
  const std::vector<Stretch> stretches = stretches_of(grid, own, values);
  check_shape("values", values, {values.shape()[0], std::ssize(means), values.shape()[2]});
  with_precision(values.dtype(), [&]<class T>(T) {
    for_each_stretch<T>(stretches, values, {0, std::ssize(means)},
                        [&](Index field, T* points, Index count, Index stride, double weight) {
                          for (Index i = 0; i < count; ++i) points[i * stride] = static_cast<T>(means[field] * weight);
                        });
  });
}

}  // namespace tesseral::detail
