#pragma once

#include <string_view>
#include <tuple>
#include <type_traits>

#include "backend/logits.hpp"
#include "cpu/butterfly.hpp"
#include "cpu/degree_tasks.hpp"
#include "cpu/fft_plan.hpp"
#include "cpu/jobs/coefficients.hpp"
#include "cpu/jobs/legendre.hpp"
#include "cpu/jobs/matrices.hpp"
#include "cpu/jobs/rings.hpp"
#include "cpu/resampling_plan.hpp"
#include "cpu/stored_functions.hpp"

// The vectorized kernels, compiled once for each instruction set. They neither allocate nor throw.

namespace tesseral::cpu {

template <class T>
struct RealKernels {
  Index lanes;

  // `work` is RingPlan::work_size() vectors for each batch.
  void (*load_rings)(const RingPlan<T>& plan, const LaneRings<T>& rings, T* work);
  /// Meanwhile, it fetches the `coming` rings, which may be none.
  void (*fft)(const FftPlan<T>& plan, T* work, const Stretches<T>& coming);
  void (*store_orders)(const RingPlan<T>& plan, const T* work, const LaneOrders<T>& orders);
  void (*load_orders)(const RingPlan<T>& plan, const LaneOrders<T>& orders, T* work);
  void (*store_rings)(const RingPlan<T>& plan, const T* work, const LaneRings<T>& rings);
  void (*load_columns)(const RingPlan<T>& plan, const LaneColumns<T>& columns, T* work);
  void (*store_columns)(const RingPlan<T>& plan, const LaneColumns<T>& columns, T* work);
  /// Between `count` points of a series, from its point `first` on, and consecutive numbers.
  void (*read_points)(const GridSeries& series, Index first, Index count, T* to);
  void (*write_points)(const GridSeries& series, Index first, Index count, T* from);

  void (*batch_to_degrees)(const OrderJob<T>& job);
  void (*batch_to_latitudes)(const OrderJob<T>& job);
  void (*group_to_degrees)(const GroupJob<T>& job);
  void (*group_to_latitudes)(const GroupJob<T>& job);
  void (*stored_to_degrees)(const OrderJob<T>& job, const StoredFunctions<T>& stored);
  void (*stored_to_latitudes)(const OrderJob<T>& job, const StoredFunctions<T>& stored);
  /// `work` has room for four numbers of every field in each of panel_rows().
  void (*butterfly_to_degrees)(const OrderJob<T>& job, const Butterfly<T>& butterfly, T* work);
  void (*butterfly_to_latitudes)(const OrderJob<T>& job, const Butterfly<T>& butterfly, T* work);

  void (*winds_to_coefficients)(const WindJob<T>& job);
  void (*winds_to_sums)(const WindJob<T>& job);
  /// `work` is ResamplingPlan::work_size() vectors, and starts and ends with a complex profile. Each lane has a sign.
  void (*resample)(const ResamplingPlan<T>& plan, const T* signs, T* work);

  void (*runs_to_rows)(const DegreeRows<T>& job);
  void (*rows_to_runs)(const DegreeRows<T>& job);
  /// Writes `count` numbers and then zeros, `total` in all, past the caches. It may read a vector beyond `count`.
  void (*stream_row)(const T* from, Index count, T* to, Index total);
  void (*read_packed)(const PackedStrip<T>& strip);
  void (*write_packed)(const PackedStrip<T>& strip);

  /// `work` has product_work_bytes.
  void (*multiply)(const ProductJob<T>& job, T* work);
  void (*multiply_complex)(const ProductJob<T>& job, T* work);
  void (*transpose)(const TransposedTile<T>& tile);

  void (*scale_lines)(const ScaleDegreesKernel<T>& job, Along along, Range fields, Range lines);
  void (*sum_degrees)(const DegreeProductsKernel<T, false>& job, const DegreeTask& task);
  void (*sum_cross_degrees)(const DegreeProductsKernel<T, true>& job, const DegreeTask& task);
  void (*sum_order)(const OrderSquares& job, const Spectra<T>& input, Index line, const DegreeTask& task);
};

/// The layers' kernels, which also take narrow floats.
template <class T>
struct LayerKernels {
  void (*widen)(const T* from, Index count, Accumulation<T>* to);
  void (*narrow)(const Accumulation<T>* from, Index count, T* to);
  /// Up to max_thin_rows. One of b's strides is 1.
  void (*multiply_thin)(const ProductJob<T>& job, Accumulation<T>* work);
  /// All but the target's logit.
  LogitSummary (*summarize)(const LogitRow<T>& row);
  void (*find_gradients)(const LogitRow<T>& row, const LogitTerms& terms, T* gradients, Index stride);
};

struct Kernels {
  RealKernels<float> f32;
  RealKernels<double> f64;
  Index strip_positions;  ///< Of an OrderGroup.
  /// Runs the recurrence from the sectoral values to each position's first tile, and stores the table's seeds.
  void (*grow_seeds)(const Latitudes& latitudes, const OrderTable& table, const SeedScratch& scratch);
  /// Writes what the recurrence gives above rounding into values[degree][stride].
  void (*tabulate)(const Latitudes& latitudes, const OrderTable& table, double* values, Index stride);
  /// Returns the rank.
  Index (*pivoted_qr)(const QrJob& job);
  /// Orders the stores that went past the caches before all later ones.
  void (*finish_streaming)();
  /// Copies past the caches, and finishes that. The target's rows start on multiples of 16 bytes.
  void (*stream_layers)(const RowLayers& job);
  std::tuple<LayerKernels<Float16>, LayerKernels<BFloat16>, LayerKernels<float>, LayerKernels<double>> layers;
  bool (*can_multiply_pairs)();
  /// One stride of a, and one of b, is 1.
  void (*multiply_pairs)(const ProductJob<BFloat16>& job, float* work);

  template <class T>
  const LayerKernels<T>& of_layers() const {
    return std::get<LayerKernels<T>>(layers);
  }
  template <class T>
  const RealKernels<T>& of() const {
    if constexpr (std::is_same_v<T, float>) {
      return f32;
    } else {
      return f64;
    }
  }
};

/// The kernels of an instruction set that this CPU has, or of the best one for an empty name.
const Kernels& find_kernels(std::string_view instruction_set);

}  // namespace tesseral::cpu
