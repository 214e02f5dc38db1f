#pragma once

#include <array>

#include "reference/direct_sums.hpp"
#include "support/arrays.hpp"

namespace test {

enum class Op { analysis, adjoint_analysis, synthesis, adjoint_synthesis };

inline constexpr std::array all_ops{Op::analysis, Op::adjoint_analysis, Op::synthesis, Op::adjoint_synthesis};
inline constexpr std::array all_kinds{ts::GridKind::gauss, ts::GridKind::lobatto, ts::GridKind::equiangular,
                                      ts::GridKind::cell_centered};
inline constexpr std::array all_normalizations{ts::Normalization::ortho, ts::Normalization::four_pi,
                                               ts::Normalization::schmidt};
inline constexpr std::array all_layouts{ts::SpectralLayout::rectangular, ts::SpectralLayout::packed,
                                        ts::SpectralLayout::packed_by_level};
inline constexpr std::array both_precisions{DType::f32, DType::f64};

constexpr bool to_grid(Op op) { return op == Op::adjoint_analysis || op == Op::synthesis; }
constexpr const char* name_of(Op op) {
  return std::array{"analysis", "adjoint_analysis", "synthesis", "adjoint_synthesis"}.at(static_cast<std::size_t>(op));
}
/// The promised relative error.
constexpr double bound(DType dtype) { return dtype == DType::f32 ? 1e-6 : 1e-12; }

ts::GridKind kind_named(const std::string& wanted);
const ts::Layout& input_layout(const ts::Transform& sht, Op op);
const ts::Layout& output_layout(const ts::Transform& sht, Op op);
DType input_dtype(const ts::Transform& sht, Op op);
DType output_dtype(const ts::Transform& sht, Op op);

/// A transform on one rank.
template <class Sht = ts::RealSHT>
Sht serial(const ts::GroupOptions& where, const ts::Grid& grid, const ts::Spectrum& spectrum,
           const ts::TransformOptions& options = {}) {
  return {ts::Mesh(ts::Group::self(where), {{"h", 1}, {"w", 1}}), grid, spectrum, options};
}

/// The leading dimensions of `fields` fields. The arrays of winds start with a dimension of their two components.
template <class Sht>
ts::Shape leading_of(const ts::Shape& fields) {
  return std::is_same_v<Sht, ts::VectorSHT> ? ts::Shape{2}.concat(fields) : fields;
}

void run(ts::RealSHT& sht, Op op, const ts::ConstView& input, const ts::View& output,
         const ts::Execution& execution = {});
void run(ts::VectorSHT& sht, Op op, const ts::ConstView& input, const ts::View& output,
         const ts::Execution& execution = {});
/// Runs on this rank's block, into an output that starts as NaN. Divided levels need their whole count.
template <class Sht>
ts::Tensor apply(Sht& sht, Op op, const ts::ConstView& input, Index levels = 0);
/// Whole fields of noise on the host, in the ignored entries too.
ts::Tensor whole_noise(const ts::Transform& sht, Op op, const ts::Shape& leading, std::uint64_t seed = 1);

reference::DirectSums direct_sums(const ts::Transform& sht, bool winds = false);
/// The reference's result for whole fields.
Numbers direct(const ts::RealSHT& sht, Op op, const ts::ConstView& input);
Numbers direct(const ts::VectorSHT& sht, Op op, const ts::ConstView& input);

/// Eleven rings from the south, with one pole, some mirror images, and rings of one length that start apart.
ts::Grid crooked_grid();

/// `f(theta, phi)` at the grid's points.
Numbers sampled(const ts::Grid& grid, const std::function<double(double, double)>& f);

/// The GPU if TESSERAL_TEST_DEVICE is "cuda", and otherwise the CPU.
ts::Device test_device();
/// A file in test/fixtures, or in TESSERAL_TEST_FIXTURES if that is set.
std::string fixture_path(const char* name);

/// Calls `body` with the options for the GPU, or for each instruction set of this CPU.
void for_each_target(const std::function<void(const ts::GroupOptions&)>& body);

}  // namespace test
