#pragma once

#include <functional>
#include <memory>
#include <span>

#include "tesseral/model_sht.hpp"
#include "tesseral/spectral_operators.hpp"

// What the stand-in for ecTrans needs beyond the public API. It is not installed, and may change.
//
// A blocked array is [blocks, ..., block length], as in field_sets.hpp. Arrays are on the host unless it is said.

namespace tesseral::detail {

/// For each ring, with more digits than the sine of a latitude in degrees has.
TESSERAL_API std::vector<double> sines_of_latitudes(const Grid& grid);

/// The regions in each band of latitude, from the first ring on, in Leopardi's partition into equal areas.
TESSERAL_API std::vector<int> equal_region_bands(int ranks);

/// Divides a band, which is `count` points in storage order from point `first` on, into equal regions from west to
/// east.
TESSERAL_API std::vector<std::vector<Segment>> divide_band(const Grid& grid, Index first, Index count, int regions);

/// The highest order that each ring keeps under a rule.
TESSERAL_API std::vector<Index> highest_orders(const Grid& grid, const Spectrum& spectrum, ShortRings rule);

/// The coefficients of u cos(latitude) and v cos(latitude), cut at the truncation, from vorticity and divergence.
/// All arrays are real [2 x coefficients, fields], in a packed `layout` of `spectrum`. Of the group, which is on the
/// CPU, it takes only the threads.
TESSERAL_API void cosine_winds(const Group& group, const Spectrum& spectrum, const Layout& layout, double radius,
                               const ConstView& vorticity, const ConstView& divergence, const View& u, const View& v);

/// Makes the norms of a packed layout on the CPU read their arrays once, and not twice. Their bits are still the same
/// on any mesh, but no longer those of a rectangular layout.
TESSERAL_API void sum_norms_by_order(SpectralOperators& operators);

/// The Legendre functions on a grid's northern rings, in the normalization and phase of some spectra.
class TESSERAL_API LegendreFunctions {
 public:
  LegendreFunctions(const Grid& grid, const SpectrumOptions& options, Index highest_order);

  /// `values` is real [degrees from `order` on, rings from `first_ring` on].
  void write(Index order, Index first_ring, const View& values) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

/// One number for each field.
struct GridSummary {
  std::vector<double> means;  ///< Over the sphere, by the grid's weights, with the same bits on any ranks.
  std::vector<double> own_least;
  std::vector<double> own_greatest;
};

/// `values` is blocked [blocks, fields, block length], and has the points of `own`. Collective.
TESSERAL_API GridSummary summarize_grid(const Group& group, const Grid& grid, std::span<const Segment> own,
                                        const ConstView& values);
/// The adjoint of those means.
TESSERAL_API void spread_means(const Grid& grid, std::span<const Segment> own, std::span<const double> means,
                               const View& values);

/// Calls `visit(in_blocks, in_row)` with equal parts of a blocked array, from its point `first` on, and of all of
/// `rows`, which is [..., points].
TESSERAL_API void pair_blocks(const View& blocked, Index first, const View& rows,
                              const std::function<void(const View&, const View&)>& visit);

/// A host's own stage between the Legendre sums of a synthesis and its FFTs.
///
/// For each of this rank's orders m, `orders` is filled, `visit(m)` is called, and the synthesis goes on with what is
/// there then. A ring's values are the sum of F_m exp(i m longitude) over the orders of both signs. Winds and northward
/// derivatives are multiplied by radius x cos(latitude).
struct OrderVisitor {
  /// Complex [rings, series]. The series are those of this rank's own levels: the grid vorticities of all sets, and
  /// then likewise the grid divergences, u, v, the scalars and their northward derivatives.
  View orders;
  std::function<void(Index order)> visit;
};

/// For the layout packed_by_level, on a symmetric grid without poles. An order is not carried on the rings where its
/// functions are below rounding, and a visitor that puts more there gets Error(limit_exceeded), on its own rank alone.
TESSERAL_API void synthesis_with_visitor(ModelSHT& transform, const std::vector<FieldSet>& sets,
                                         const OrderVisitor& visitor, const Execution& execution);

/// Whether an address is in the memory of the group's GPU, or in managed memory.
TESSERAL_API bool is_on_gpu(const Group& group, const void* address);

/// Lets the transforms of a group on a GPU take arrays on the host too. Those go through pinned memory a few levels at
/// a time, on two streams, so that the copies of one batch overlap the arithmetic of another.
class TESSERAL_API HostBatches {
 public:
  using Call = std::function<void(const std::vector<FieldSet>&, const Execution&)>;
  enum class Way { to_grid, to_spectra };

  explicit HostBatches(const Group& group);

  /// Makes `call` for each batch, with arrays on the GPU, and returns when all is done. The sets are blocked, and have
  /// owners and real spectra. Unless `may_cut`, there is one batch. Collective.
  void run(const Transform& transform, Way way, const std::vector<FieldSet>& sets, bool may_cut, const Call& call);

 private:
  class State;
  std::shared_ptr<State> state_;
};

}  // namespace tesseral::detail
