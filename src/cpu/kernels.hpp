#pragma once

#include <array>
#include <span>
#include <string_view>
#include <tuple>
#include <type_traits>

#include "backend/logits.hpp"
#include "backend/series_arrays.hpp"
#include "cpu/butterfly.hpp"
#include "cpu/degree_tasks.hpp"
#include "cpu/fft_plan.hpp"
#include "cpu/legendre_tables.hpp"
#include "cpu/order_group.hpp"
#include "cpu/resampling_plan.hpp"
#include "cpu/stored_functions.hpp"
#include "math/winds.hpp"
#include "schedule/schedule.hpp"
#include "tesseral/detail/dispatch.hpp"

// The vectorized kernels, compiled once for each instruction set. They neither allocate nor throw.

namespace tesseral::cpu {

inline constexpr Index max_vector_bytes = 64;
inline constexpr Index cache_line = 64;

/// An array of this many bytes does not stay in the last cache, so reading its lines before writing them is waste.
#ifdef __SANITIZE_ADDRESS__
/// Arrays of that size take too long under the sanitizers, so there the usual tests' arrays are streamed.
inline constexpr Index streaming_bytes = Index{1} << 12;
#else
inline constexpr Index streaming_bytes = Index{24} << 20;
#endif

/// Below this many bytes an array is near enough that fetching it ahead only costs time.
inline constexpr Index fetching_bytes = Index{1} << 20;

/// The most fields in one call of a Legendre kernel.
inline constexpr Index max_chunk_fields = 32;

/// The most single fields of one family. A group's orders together then take no more room than one order of a chunk.
inline constexpr Index max_single_fields = max_chunk_fields / (max_vector_bytes / sizeof(double));

/// The most positions, and the most steps, of stored functions.
inline constexpr Index max_stored_outputs = 256;

/// The rows of a butterfly's product that are held in registers.
inline constexpr Index product_rows = 6;
/// The rows that one panel of a butterfly's work space takes. Some spare ones keep the panels in different cache sets.
constexpr Index panel_rows(Index rows) { return round_up(rows, 64) + 13; }

/// A QR factorization with column pivoting, in place, that stops where all remaining columns are negligible.
struct QrJob {
  double* columns;  ///< [count][length], padded with zeros to a multiple of qr_length_unit.
  Index length;
  Index count;
  double negligible_square;
  double* triangle;      ///< [step][column], with a 1 at each step's pivot.
  double* norms;         ///< [count], for its own use.
  std::int32_t* pivots;  ///< The columns in the order in which they were taken, and then the others.
};
inline constexpr Index qr_length_unit = 16;

/// The rings of one FFT batch, a ring for each lane, or the same segment of each. Spare lanes repeat the first.
template <class T>
struct LaneRings {
  std::array<T*, max_vector_bytes / sizeof(T)> points_of{};
  Index lanes = 0;
  Index points = 0;
  Index first = 0;           ///< On the ring. The segments of a batch are loaded in their order.
  bool are_in_place = true;  ///< False if some have to be joined in scratch space first.
};

/// A few neighbouring rings of a vector of series, in arrays with the latitude fastest.
template <class T>
struct LaneColumns {
  std::array<T*, max_vector_bytes / sizeof(T)> first_of;
  Index point_stride;
  Index rings;      ///< At most a vector.
  Index work_step;  ///< From one ring's batch to the next one's.
};

/// Some stretches of memory, each `points` long, that an FFT fetches while it computes.
template <class T>
struct Stretches {
  std::array<const T*, 2 * max_vector_bytes / sizeof(T)> first_of;
  Index count = 0;
  Index points = 0;
};

/// An integer as wide as T.
template <class T>
using LaneNumber = std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>;

/// Where a few FFT batches lie in the Fourier buffer. Series s is ring s / fields of field s % fields.
template <class T>
struct LaneOrders {
  std::span<const FourierRow> rows;
  T* fourier = nullptr;
  Index fields = 0;
  Range series;
  bool streams = false;  ///< Whether stores of whole cache lines go past the caches.
  bool fetches = false;  ///< Whether the buffer is too large to be in the second-level cache.
  /// Where rings of one length start at different longitudes: exp(-i m longitude) as [order][real, imaginary][each of
  /// at most a vector of longitudes], with a spare vector at the end.
  const T* turns = nullptr;
  Index longitudes = 0;
  const LaneNumber<T>* longitude_of = nullptr;  ///< For each lane of the batches.
};

/// Where a ring's first field lies in the Fourier buffer.
template <class T>
struct RingAddress {
  T* real = nullptr;
  T* imaginary = nullptr;
};

/// The vectors that an OrderGroup's sums work on.
struct GroupWork {
  double* rings;    ///< [position][even, odd][real, imaginary]
  double* seeds;    ///< [position][even, odd]
  double* states;   ///< [position][U_k, U_(k-1)]
  double* degrees;  ///< [degree][real, imaginary]
};

/// One thread's space for the Legendre kernels.
template <class T>
struct LegendreScratch {
  LegendreScratch(const Latitudes& of, Index padded_degrees, Index group_lanes)
      : north(of.argument.size()),
        south(of.argument.size()),
        latitudes(position_unit * 4 * chunk_numbers),
        degrees(padded_degrees * 2 * chunk_numbers),
        // An odd number of cache lines keeps the rows in different cache sets.
        row_stride((ceil_div(std::max(4 * of.argument.size(), 2 * padded_degrees), line) | 1) * line),
        rows(group_lanes * row_stride) {
    // Whole vectors and whole strips, on any instruction set.
    const Index plane = round_up(of.positions, max_vector_bytes / Index{sizeof(double)}) * group_lanes;
    group_numbers = AlignedArray<double>(8 * plane + 2 * padded_degrees * group_lanes);
    double* const first = group_numbers.data();
    group = {first, first + 4 * plane, first + 6 * plane, first + 8 * plane};
  }

  Index bytes() const {
    return north.bytes() + south.bytes() + latitudes.bytes() + degrees.bytes() + rows.bytes() + group_numbers.bytes();
  }

  /// A 64-bit word for each field.
  static constexpr Index chunk_numbers = max_chunk_fields * 8 / sizeof(T);
  static constexpr Index line = cache_line / sizeof(T);

  AlignedArray<RingAddress<T>> north;  ///< By position.
  AlignedArray<RingAddress<T>> south;
  AlignedArray<T> latitudes;  ///< A block of folded rings.
  AlignedArray<T> degrees;    ///< One order's coefficients, for a chunk.
  Index row_stride;
  AlignedArray<T> rows;  ///< For each lane of a group, one field's rings or coefficients.
  AlignedArray<double> group_numbers;
  GroupWork group{};
};

/// The sums of one order and one field.
template <class T>
struct LaneSum {
  const OrderTable* table;
  std::span<const FourierRow> rows;
  std::span<const DegreeRun> runs;
  const double* even_weights;
  const double* odd_weights;
  double order_factor;
  T* fourier;  ///< At the field, like `spectral`.
  T* spectral;
};

/// The sums of a group's lanes, or of its first ones. The other members are as in OrderJob.
template <class T>
struct GroupJob {
  T* rows_of(Index lane) const { return scratch.rows.data() + lane * scratch.row_stride; }

  const Latitudes& latitudes;
  const OrderGroup& group;
  std::span<const LaneSum<T>> lanes;
  const double* degree_factors;
  Index fourier_stride;
  Index spectral_stride;
  const LegendreScratch<T>& scratch;
  GroupWork work;
};

/// The Legendre sums of one order, for one chunk.
template <class T>
struct OrderJob {
  const Latitudes& latitudes;
  const OrderTable& table;
  std::span<const FourierRow> rows;
  std::span<const DegreeRun> runs;
  const double* even_weights;  ///< By position.
  const double* odd_weights;   ///< The same, times cos theta.
  const double* degree_factors;
  double order_factor;
  T* fourier;  ///< At the first of the fields, like `spectral`.
  T* spectral;
  Index fields;
  Index fourier_stride;  ///< The series in that buffer, of which `fields` are summed.
  Index spectral_stride;
  const LegendreScratch<T>& scratch;
  /// The order that this thread will probably take next, and the chunk's spectral buffer.
  const OwnOrder& next;
  const T* next_spectral;
};

/// Between the sums of one order's wind components and their coefficients.
template <class T>
struct WindJob {
  const OwnOrder& order;
  const WindStep* steps;  ///< From degree m.
  const double* degree_factors;
  std::array<double, 2> factors;
  T* sums;  ///< From degree 0, laid out like a run of the spectral buffer. Both point at the first field.
  Index sums_stride;
  T* spectral;
  Index spectral_stride;
  Index count;
  /// Whether the fields are `count` first components and as many second ones. Northward derivatives are only second
  /// ones.
  bool has_first;
};

/// The place of a field's real (0) or imaginary (1) part among one degree's numbers in the spectral buffer. Either way
/// a 64-bit word belongs to one field, and consecutive fields have consecutive words.
template <class T>
constexpr Index spectral_index(Index field, Index part, Index fields) {
  return sizeof(T) == 4 ? 2 * field + part : part * fields + field;
}

/// Some degrees of a chunk, between the spectral buffer and rows of complex numbers.
template <class T>
struct DegreeRows {
  std::span<const DegreeRun> runs;  ///< For each order of the rows.
  T* spectral = nullptr;
  Index fields = 0;
  Range degrees;
  bool streams = false;  ///< Whether stores to the buffer go past the caches. They are then whole, aligned lines.
  bool fetches = false;  ///< Whether the buffer is fetched ahead.
  /// The first orders of each row are used where they lie, and the others in scratch rows. With several fields, the
  /// first fill whole vectors.
  Index orders_in_place = 0;
  T* const* places = nullptr;  ///< [degree][field], like `staged`.
  T* const* staged = nullptr;
};

/// Some coefficients of a chunk, between the spectral buffer and packed arrays.
template <class T>
struct PackedStrip {
  std::span<const CoefficientSeries> arrays;
  T* spectral;
  Range entries;
  Index ahead;  ///< From an array's number to one that comes soon.
};

/// c = or += a b, where c is row-major. Strides count entries, between rows and then between columns.
template <class T>
struct ProductJob {
  Index rows;
  Index columns;
  Index inner;
  const T* a;
  std::array<Index, 2> a_strides;
  const T* b;
  std::array<Index, 2> b_strides;
  Accumulation<T>* c;
  Index c_stride;
  bool accumulates;
  /// Of complex matrices, whether a factor stands for its conjugate.
  bool conjugates_a = false;
  bool conjugates_b = false;
};

/// to[row][column] = from[column][row], of any words that are as large as T.
template <class T>
struct TransposedTile {
  const T* from;
  Index from_stride;
  T* to;
  Index to_stride;
  Index rows;
  Index columns;
  /// From this tile to the next one, which is fetched meanwhile.
  Index from_ahead;
  Index to_ahead;
};

/// A few short rows that follow each other in the target, in each of many layers. All numbers count bytes.
struct RowLayers {
  const std::byte* from;
  std::byte* to;
  Index row_bytes;
  Index rows;
  Index from_row;
  Index layers;
  Index from_layer;
  Index to_layer;
};

inline constexpr Index product_work_bytes = Index{512} << 10;
/// The most rows of a product that does not pack its b.
inline constexpr Index max_thin_rows = 18;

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

template <class T>
struct LogitRow {
  const T* logits;
  Index stride;
  Index tokens;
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
