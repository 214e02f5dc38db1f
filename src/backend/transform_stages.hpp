#pragma once

#include <cstddef>
#include <span>

#include "backend/buffer_kernels.hpp"
#include "backend/convolution_kernels.hpp"
#include "backend/eastward.hpp"
#include "backend/series_arrays.hpp"
#include "backend/stream.hpp"
#include "schedule/chunks.hpp"
#include "schedule/operations.hpp"
#include "schedule/schedule.hpp"

namespace tesseral {

struct TransformPlan {
  const Problem& problem;
  const Schedule& schedule;
  const ByOperation<Scaling>& scalings;
  int threads = 1;
  Index table_limit = 0;
  LegendreMethod legendre = LegendreMethod::direct;
  bool is_serial = true;
};

/// Consecutive series of a chunk's grid buffer.
struct GridFields {
  Index size() const { return std::ssize(arrays); }

  std::span<const GridSeries> arrays;
  Index first = 0;
  Index in_buffer = 0;  ///< The series of the whole chunk.
};

struct CoefficientFields {
  Index size() const { return std::ssize(arrays); }

  std::span<const CoefficientSeries> arrays;
  Index call_bytes = 0;  ///< Of all the call's spectra, which tells whether they can stay in a cache.
};

/// The series of one family among those of a chunk.
struct FamilyColumns {
  Index first = 0;
  Index count = 0;
  Index stride = 0;  ///< The series of both families.
};

struct LegendreSums {
  FamilyColumns columns(Family family) const {
    if (family == Family::scalar) return {0, series.scalars, series.summed()};
    return {series.scalars, series.wind_family(), series.summed()};
  }

  Operation operation;
  SeriesCounts series;
  Index singles = 0;  ///< See Chunk.
  bool pairs_are_gradients = false;
  bool allow_tf32 = false;
  bool is_folded = false;      ///< See Leg.
  SeriesCounts call_series{};  ///< Of all chunks and teams.
};

/// The arithmetic and the copies of one rank's transform. The schedule says where everything lies in the buffers.
class TransformStages {
 public:
  /// Stages may read this far past the end of a buffer.
  static constexpr Index slack_bytes = 256;

  TransformStages() = default;
  TransformStages(const TransformStages&) = delete;
  TransformStages& operator=(const TransformStages&) = delete;
  virtual ~TransformStages() = default;

  virtual ChunkPolicy chunk_policy() const = 0;
  /// The tables and scratch space held.
  virtual Index bytes() const = 0;
  /// Device memory that a stage needs while it runs, for up to this many series.
  virtual Index scratch_bytes(Index /*series*/) const { return 0; }
  virtual void use_scratch(std::byte* /*scratch*/, Index /*series*/) {}

  /// Between the caller's grid arrays and the pieces that other ranks of `team` transform.
  virtual void move_grid(Direction direction, int team, const GridFields& grid, std::byte* pieces, Stream stream) = 0;
  /// Between whole rings and their orders: F_m = sum over k of f_k exp(-i m phi_k). `fourier` holds just these series.
  virtual void transform_rings(Direction direction, const GridFields& grid, std::byte* pieces, std::byte* fourier,
                               Stream stream) = 0;
  /// Between a Fourier buffer of `summed` series and one of their eastward derivatives.
  virtual void differentiate(Direction direction, std::span<const EastwardSource> sources, Index summed,
                             std::byte* fourier, std::byte* derived, Stream stream) = 0;
  /// These three run the kernels of buffer_kernels.hpp. They are the same in both directions.
  virtual void drop_orders(bool is_of_synthesis, Index series, std::byte* fourier, Stream stream) = 0;
  virtual void fold_orders(Index series, std::byte* fourier, Stream stream) = 0;
  virtual void iterate(const IterationStep& step, Stream stream) = 0;
  /// Between the latitudes and the degrees of this rank's orders.
  virtual void transform_orders(const LegendreSums& sums, std::byte* fourier, std::byte* spectral, Stream stream) = 0;
  /// Between what `team` computes and the caller's coefficient blocks, whose other entries are written as zeros.
  virtual void move_coefficients(Direction direction, int team, const CoefficientFields& coefficients,
                                 std::byte* spectral, Stream stream) = 0;
  /// The same for a convolution's own spectra.
  virtual void move_by_degree(Direction direction, const DegreeMajorFields& spectra, std::byte* spectral,
                              Stream stream) = 0;
};

}  // namespace tesseral
