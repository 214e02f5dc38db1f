#pragma once

#include <memory>
#include <optional>

#include "tesseral/execution.hpp"
#include "tesseral/grid.hpp"
#include "tesseral/layout.hpp"
#include "tesseral/mesh.hpp"
#include "tesseral/spectrum.hpp"
#include "tesseral/tensor.hpp"

namespace tesseral {

/// How analysis integrates over the sphere.
enum class AnalysisMode {
  /// Recovers every field within the truncation. A truncation that the grid cannot carry is refused. On HEALPix and
  /// custom grids, it is the weighted least-squares fit.
  exact = 0,
  quadrature = 1,  ///< The plain weighted sum, at any truncation.
  /// On regular grids, integrates the trigonometric interpolant of the rings at every truncation below their number, as
  /// SPHEREPACK does. On the others it is the plain sum.
  interpolant = 2,
};

/// How coefficients are stored and divided.
enum class SpectralLayout {
  rectangular = 0,      ///< [..., l, m], with l divided over H and m over W.
  packed = 1,           ///< [..., coefficients], with whole orders dealt over all ranks. It saves an exchange.
  packed_by_level = 2,  ///< [..., levels, coefficients], with the orders dealt over H and the levels divided over W.
};

/// The inner product of coefficients under which the adjoints are transposes. On the grid it is the plain one.
enum class InnerProduct {
  plain = 0,        ///< Each stored real number counts once, as in PyTorch.
  both_orders = 1,  ///< An order m > 0 counts for -m too, as in ecTrans, ducc and variational assimilation.
};

/// What the two arrays of a wind's coefficients hold.
enum class WindBasis {
  vorticity_divergence = 0,  ///< In the wind's unit per unit of the radius's length: 1/s for m/s and metres.
  spheroidal_toroidal = 1,   ///< The velocity potential over the radius, and minus the streamfunction over the radius.
};

/// Who owns which points of the grid, unless the ranks list their segments.
enum class Ownership {
  blocks = 0,         ///< [..., lat, lon] in H x W blocks. On a reduced grid, [..., points] in one run for each rank.
  equal_regions = 1,  ///< [..., points] of the segments that equal_regions() gives.
};

/// What becomes of an order that a ring has too few points for.
enum class ShortRings {
  fold = 0,     ///< It folds back, so that synthesis gives true point values.
  nyquist = 1,  ///< A ring of n points drops the orders above n / 2.
  ectrans = 2,  ///< A ring drops the orders that ecTrans drops.
  irfft = 3,    ///< As nyquist, and synthesis counts a ring's order n / 2 once, as an inverse real FFT and anemoi do.
};

/// How the CPU takes the Legendre sums. A GPU always takes them directly.
enum class LegendreMethod {
  direct = 0,     ///< Every term, with little set-up and memory.
  butterfly = 1,  ///< Fewer terms, from large tables. Only taken where faster: for many fields at high resolution.
};

/// The enumerator's name.
TESSERAL_API const char* name(AnalysisMode mode) noexcept;
/// The enumerator's name.
TESSERAL_API const char* name(SpectralLayout layout) noexcept;
/// The enumerator's name.
TESSERAL_API const char* name(InnerProduct product) noexcept;
/// The enumerator's name.
TESSERAL_API const char* name(WindBasis basis) noexcept;
/// The enumerator's name.
TESSERAL_API const char* name(Ownership ownership) noexcept;
/// The enumerator's name.
TESSERAL_API const char* name(ShortRings rule) noexcept;
/// The enumerator's name.
TESSERAL_API const char* name(LegendreMethod method) noexcept;

/// The options of RealSHT, VectorSHT and ModelSHT.
struct TransformOptions {
  /// f32 or f64. Coefficients have the matching complex type.
  DType dtype = DType::f64;
  /// How analysis integrates. A transform that only synthesizes can take quadrature, which accepts any truncation.
  AnalysisMode mode = AnalysisMode::exact;
  /// How coefficients are stored and divided.
  SpectralLayout layout = SpectralLayout::rectangular;
  /// The one under which the adjoints are transposes.
  InnerProduct inner_product = InnerProduct::plain;
  /// The sphere's radius, for winds, gradients and spectral operators. The default is the Earth's, in metres.
  double radius = 6'371'000;
  /// What a wind's coefficients hold.
  WindBasis basis = WindBasis::vorticity_divergence;

  /// How each axis is divided, unless its partition is given below.
  Split split = Split::padded;
  std::optional<Partition> latitudes{};   ///< Over H.
  std::optional<Partition> longitudes{};  ///< Over W.
  std::optional<Partition> degrees{};     ///< Over H.
  std::optional<Partition> orders{};      ///< Over W.
  std::optional<Partition> points{};      ///< A reduced grid's, over all ranks. The default is balanced.

  /// CPU threads on this rank. 0 takes the group's.
  int threads = 0;
  /// Fields go through in chunks that fit in this many bytes on a rank, one field at least. The default is 256 MB on
  /// the CPU, and a sixteenth of a GPU's memory. Only as much as a call needs is allocated.
  std::optional<Index> workspace_limit{};
  /// The usual number of fields in a call, or 0 if unknown. With many fields, columns of the mesh take different
  /// fields and send fewer messages. It changes the speed and never the result.
  Index expected_fields = 0;
  /// On a GPU, Legendre tables of more bytes than this on a rank are not kept, and each call generates them in pieces.
  /// On the CPU, the stored functions of all ranks together stay within about as many, and the rest are regenerated.
  Index table_limit = Index{4} << 30;

  /// Who owns which points of the grid.
  Ownership ownership = Ownership::blocks;
  /// This rank's points, on any grid. If one rank lists them, all do, and every point is in exactly one segment.
  std::optional<std::vector<Segment>> segments{};
  /// What becomes of an order that a ring has too few points for.
  ShortRings short_rings = ShortRings::fold;
  /// How the CPU takes the Legendre sums.
  LegendreMethod legendre = LegendreMethod::direct;
  /// With the mode quadrature: how often analysis adds the plain sum of what its result still misses on the grid, as
  /// healpy's map2alm does. At most 1,000.
  int iterations = 0;
};

/// The bytes that a transform holds on one rank.
struct MemoryUse {
  Index tables = 0;     ///< Held from construction on.
  Index workspace = 0;  ///< Allocated by the first call that needs it, and kept.
};

/// What RealSHT, VectorSHT and ModelSHT have in common: a grid and a spectrum, each divided over an H x W mesh.
///
/// A transform's operations are collective over the mesh. If any rank's views do not fit, all ranks throw the same
/// Error and the transform stays usable. Padding and entries with m > l are ignored on input and are 0 on output.
///
/// Grid arrays have the transform's dtype, and coefficients its complex form. The constructors throw
/// Error(limit_exceeded) for a truncation that the grid cannot carry in the chosen AnalysisMode. The functions of this
/// class itself are not collective.
class TESSERAL_API Transform {
 public:
  Transform(const Transform&) = delete;
  Transform& operator=(const Transform&) = delete;

  /// Zeros in the shape of this rank's block of the grid, after the `leading` dimensions.
  Tensor make_grid(const Shape& leading = {}) const;
  /// Zeros for this rank's coefficients of the fields that make_grid() gives for the same `leading`.
  Tensor make_coefficients(const Shape& leading = {}) const;

  /// The ranks that share it. That of a serial transform is 1 x 1.
  const Mesh& mesh() const;
  /// The whole grid.
  const Grid& grid() const;
  /// Which coefficients it keeps.
  const Spectrum& spectrum() const;
  /// The type of grid arrays.
  DType dtype() const;
  /// The options that it was made with.
  const TransformOptions& options() const;
  /// Who holds which points.
  const Layout& grid_layout() const;
  /// Who holds which coefficients.
  const Layout& coefficient_layout() const;
  /// What this rank holds after a call with `fields` fields. VectorSHT counts pairs of wind components, and
  /// ModelSHT the fields of all grid arrays.
  MemoryUse memory_use(Index fields) const;

  struct State;

 private:
  friend class RealSHT;
  friend class VectorSHT;
  friend class ModelSHT;
  friend class SpectralOperators;
  friend struct Internals;

  enum class Kind { scalars, winds, model };

  Transform(const Mesh& mesh, const Grid& grid, const Spectrum& spectrum, const TransformOptions& options, Kind kind);
  Transform(Transform&& other) noexcept;
  Transform& operator=(Transform&& other) noexcept;
  ~Transform();

  static Mesh serial_mesh();
  State& state() const;

  std::shared_ptr<State> state_;
};

}  // namespace tesseral
