#include "transform/held_orders.hpp"

#include <complex>
#include <limits>
#include <numeric>
#include <utility>

#include "base/view_checks.hpp"

namespace tesseral {

HeldOrders::HeldOrders(Backend& backend, const Problem& problem, const Schedule& schedule, const Scaling& synthesis)
    : backend_(backend), problem_(problem), schedule_(schedule), synthesis_(synthesis) {
  if (problem.has_poles() || problem.ring_count() != problem.grid.rings())
    fail(Status::invalid_argument, "orders are only visited on a symmetric grid without poles");
  for (const OwnOrder& order : schedule.orders) {
    for (const FourierRow& row : order.rows) {
      const Range own{row.offset, row.offset + row.plane + row.rings.size()};
      if (!row.rings.empty())
        reals_ = reals_.empty() ? own : Range{std::min(reals_.begin, own.begin), std::max(reals_.end, own.end)};
    }
  }
}

void HeldOrders::prepare(const detail::OrderVisitor& visitor, std::span<const SetArguments> sets,
                         std::span<const Index> own_fields) {
  visitor_ = &visitor;
  sets_ = sets;
  first_columns_.assign(series_kinds * sets.size() + 1, 0);
  for (Index set = 0; set < std::ssize(sets); ++set) {
    const Chunk one_field{{{set, {0, 1}}}, {}};
    for_each_summed_run(sets, one_field, [&](const SeriesRun& run) {
      first_columns_[static_cast<Index>(run.kind) * std::ssize(sets) + set + 1] = own_fields[set];
    });
  }
  std::partial_sum(first_columns_.begin(), first_columns_.end(), first_columns_.begin());
  const Index series = first_columns_.back();
  check_view("the visitor's orders", visitor.orders);
  check_dtype("the visitor's orders", visitor.orders, complex_of(problem_.dtype));
  check_shape("the visitor's orders", visitor.orders, {problem_.ring_count(), series});
  if (!visitor.orders.device().is_cpu() || (series > 1 && visitor.orders.strides()[1] != 1))
    fail(Status::invalid_argument, "the visitor's orders must be on the cpu, with no gaps between the series");
  numbers_.resize(std::max(std::ssize(numbers_), checked_product(series, reals_.size() * size_of(problem_.dtype))));
  runs_.clear();
  runs_.reserve(series);
  series_done_ = 0;
}

View HeldOrders::held_part(const Chunk& chunk) {
  const Index before = std::exchange(series_done_, series_done_ + chunk.series.summed());
  return {numbers_.data() + before * reals_.size() * size_of(problem_.dtype),
          problem_.dtype,
          {chunk.series.summed() * reals_.size()}};
}

void HeldOrders::hold(const Chunk& chunk, const std::byte* fourier, Stream stream) {
  for_each_summed_run(sets_, chunk, [&](const SeriesRun& run) {
    const Index first = first_columns_[static_cast<Index>(run.kind) * std::ssize(sets_) + run.set];
    runs_.push_back({series_done_, chunk.series.summed(), run, first + run.fields.begin});
  });
  const View held = held_part(chunk);
  fourier += reals_.begin * chunk.series.summed() * size_of(problem_.dtype);
  backend_.copy({fourier, held.dtype(), held.shape(), backend_.device()}, held, stream);
  backend_.synchronize(stream);
}

void HeldOrders::release(const Chunk& chunk, std::byte* fourier, Stream stream) {
  const View held = held_part(chunk);
  fourier += reals_.begin * chunk.series.summed() * size_of(problem_.dtype);
  backend_.copy(held, {fourier, held.dtype(), held.shape(), backend_.device()}, stream);
  backend_.synchronize(stream);
}

template <bool Shows, class T>
void HeldOrders::move_order(const OwnOrder& order) {
  const View& orders = visitor_->orders;
  // In the buffers, an order stands for its negative too.
  const double of_order = 1 / std::abs(synthesis_.order[order.order]);
  for (const FourierRow& row : order.rows) {
    for (Index ring = row.rings.begin; ring < row.rings.end; ++ring) {
      const double of_winds =
          of_order * problem_.radius * static_cast<double>(problem_.pairs[problem_.pair_of(ring)].sin);
      T* const on_ring = static_cast<T*>(orders.data()) + 2 * ring * orders.strides()[0];
      for (const HeldRun& run : runs_) {
        const double factor = run.series.is_of_wind_family() ? of_winds : of_order;
        const auto times = static_cast<T>(Shows ? factor : 1 / factor);
        T* __restrict const real = reinterpret_cast<T*>(numbers_.data()) + run.chunk_start * reals_.size() +
                                   (row.offset - reals_.begin + ring - row.rings.begin) * run.chunk_series +
                                   run.series.first;
        T* __restrict const imaginary = real + row.plane * run.chunk_series;
        T* __restrict const shown = on_ring + 2 * run.column;
        const Index count = run.series.fields.size();
        if (order.order == 0) std::fill_n(imaginary, count, 0);
        for (Index i = 0; i < count; ++i) {
          (Shows ? shown[2 * i] : real[i]) = times * (Shows ? real[i] : shown[2 * i]);
          (Shows ? shown[2 * i + 1] : imaginary[i]) = times * (Shows ? imaginary[i] : shown[2 * i + 1]);
        }
      }
    }
  }
}

/// A smoothing across the rings may leave rounding errors on those that are not carried.
template <class T>
void HeldOrders::check_polar_rings(Index order) const {
  const View& orders = visitor_->orders;
  const auto at = [&](Index ring, Index column) {
    return orders.data<std::complex<T>>()[ring * orders.strides()[0] + column];
  };
  for (Index ring = 0; ring < problem_.ring_count(); ++ring) {
    if (problem_.rings_of(order).contains(ring) || problem_.highest_order[problem_.pair_of(ring)] < order) continue;
    for (Index column = 0; column < orders.shape()[1]; ++column) {
      if (at(ring, column) == std::complex<T>()) continue;
      T largest = 0;
      for (Index other = 0; other < problem_.ring_count(); ++other)
        largest = std::max(largest, std::abs(at(other, column)));
      if (std::abs(at(ring, column)) > 64 * std::numeric_limits<T>::epsilon() * largest) {
        fail(Status::limit_exceeded, "order ", order, " was given a value on ring ", ring + 1,
             ", where all its Legendre functions are below rounding and it is not carried");
      }
    }
  }
}

void HeldOrders::visit_all() {
  series_done_ = 0;
  if (runs_.empty()) return;
  const View& orders = visitor_->orders;
  with_precision(problem_.dtype, [&]<class T>(T) {
    for (const OwnOrder& order : schedule_.orders) {
      for (Index ring = 0; ring < problem_.ring_count(); ++ring) {
        if (!problem_.rings_of(order.order).contains(ring))
          std::fill_n(orders.data<std::complex<T>>() + ring * orders.strides()[0], orders.shape()[1], 0);
      }
      move_order<true, T>(order);
      visitor_->visit(order.order);
      check_polar_rings<T>(order.order);
      move_order<false, T>(order);
    }
  });
}

}  // namespace tesseral
