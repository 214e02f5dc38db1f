#pragma once

#include <array>
#include <span>

#include "cpu/legendre_tables.hpp"
#include "cpu/memory_sizes.hpp"
#include "cpu/order_group.hpp"
#include "math/winds.hpp"
#include "schedule/schedule.hpp"

// The arguments of the kernels between an order's latitudes and its degrees.

namespace tesseral::cpu {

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
        row_stride(stride_apart<T>(std::max(4 * of.argument.size(), 2 * padded_degrees))),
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

}  // namespace tesseral::cpu
