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

enum class AnalysisMode {
  exact = 0,       ///< Recovers every field within the truncation. A truncation that the grid cannot carry is refused.
  quadrature = 1,  ///< The plain weighted sum, at any truncation.
};

TESSERAL_API const char* name(AnalysisMode mode) noexcept;

struct TransformOptions {
  /// f32 or f64. Coefficients have the matching complex type.
  DType dtype = DType::f64;
  AnalysisMode mode = AnalysisMode::exact;
  /// How each axis is divided, unless its partition is given below.
  Split split = Split::padded;
  std::optional<Partition> latitudes{};   ///< Over H.
  std::optional<Partition> longitudes{};  ///< Over W.
  std::optional<Partition> degrees{};     ///< Over H.
  std::optional<Partition> orders{};      ///< Over W.
  /// CPU threads on this rank. 0 takes the group's.
  int threads = 0;
  /// Fields go through in chunks that fit in this many bytes on a rank, one field at least.
  Index workspace_limit = Index{256} << 20;
  /// The usual number of fields in a call, or 0 if unknown. With many fields, columns of the mesh take different
  /// fields and send fewer messages. It changes the speed and never the result.
  Index expected_fields = 0;
  /// On a GPU, Legendre tables of more bytes than this on a rank are not kept, and each call generates them in pieces.
  Index table_limit = Index{4} << 30;
};

/// The bytes that a transform holds on one rank.
struct MemoryUse {
  Index tables = 0;     ///< Held from construction on.
  Index workspace = 0;  ///< Allocated by the first call that needs it, and kept.
};

/// The spherical harmonic transform of real fields, distributed over an H x W mesh.
///
/// Grid fields are [..., lat, lon], with lat divided over H and lon over W. Coefficients are complex [..., l, m], with
/// l over H and m over W. Both have the same leading dimensions. Padding and entries with m > l are ignored on input
/// and are 0 on output.
///
///     RealSHT sht(mesh, Grid::gauss(64, 128), Spectrum::triangular(42));
///     Tensor x = sht.make_grid({levels}), a = sht.make_coefficients({levels});
///     sht.analysis(x, a);
///
/// The four operations are collective over the mesh. If any rank's views do not fit, all ranks throw the same Error
/// and the transform stays usable. One thread at a time may use a transform.
class TESSERAL_API RealSHT {
 public:
  /// Collective over `mesh`, whose two axes are H and W.
  RealSHT(const Mesh& mesh, const Grid& grid, const Spectrum& spectrum, const TransformOptions& options = {});
  /// A serial transform on the CPU.
  RealSHT(const Grid& grid, const Spectrum& spectrum, const TransformOptions& options = {});
  RealSHT(RealSHT&& other) noexcept;
  RealSHT& operator=(RealSHT&& other) noexcept;
  RealSHT(const RealSHT&) = delete;
  RealSHT& operator=(const RealSHT&) = delete;
  ~RealSHT();

  /// Projects grid fields onto the harmonics.
  void analysis(const ConstView& grid, const View& coefficients, const Execution& execution = {});
  /// Sums the harmonics at the grid's points.
  void synthesis(const ConstView& coefficients, const View& grid, const Execution& execution = {});
  /// The transpose of analysis: it turns a gradient with respect to the coefficients into one for the grid.
  void adjoint_analysis(const ConstView& coefficients, const View& grid, const Execution& execution = {});
  /// The transpose of synthesis: it turns a gradient with respect to the grid into one for the coefficients.
  void adjoint_synthesis(const ConstView& grid, const View& coefficients, const Execution& execution = {});

  /// Zeros in the shape of this rank's block, after the `leading` dimensions.
  Tensor make_grid(const Shape& leading = {}) const;
  Tensor make_coefficients(const Shape& leading = {}) const;

  const Mesh& mesh() const;
  const Grid& grid() const;
  const Spectrum& spectrum() const;
  DType dtype() const;
  const Layout& grid_layout() const;
  const Layout& coefficient_layout() const;
  /// What this rank holds after a call with `fields` fields.
  MemoryUse memory_use(Index fields) const;

 private:
  struct State;
  State& state() const;

  std::unique_ptr<State> state_;
};

}  // namespace tesseral
