#include "stages/legendre/resampling_matrices.hpp"

#include "math/roots_of_unity.hpp"

namespace tesseral::cuda {
namespace {

/// What a node adds to the midpoint that lies a distance of fine points away, without the Nyquist frequency.
std::vector<double> interpolation_kernel(Index circle) {
  const RootsOfUnity turn(4 * circle);
  std::vector<double> kernel(2 * circle);
  for (Index distance = 1; distance < 2 * circle; distance += 2)
    kernel[distance] = static_cast<double>(turn((circle - 1) * distance).imag() / turn(distance).imag() /
                                           static_cast<long double>(circle));
  return kernel;
}

}  // namespace

DeviceTable<double> resampling_matrices(const Resampling& resampling, Index pairs, Blas blas) {
  const Index circle = resampling.circle;
  const std::vector<double> kernel = interpolation_kernel(circle);
  const Index first_midpoint = 1 - resampling.fine_point(0);
  const Index midpoints = (circle / 2 - first_midpoint) / 2 + 1;
  const auto rings_at = [&](Index point) { return 2 * point == circle ? 1.0 : 2.0; };
  std::vector<double> spread(profile_symmetries * midpoints * pairs);
  std::vector<double> collect(spread.size());
  std::vector<double> matrices(profile_symmetries * pairs * pairs);
  for (Index symmetry = 0; symmetry < profile_symmetries; ++symmetry) {
    const double over_pole = symmetry / 2 == 0 ? 1 : -1;
    const double over_equator = symmetry % 2 == 0 ? 1 : -1;
    for (Index pair = 0; pair < pairs; ++pair) {
      const Index node = resampling.fine_point(pair);
      matrices[(symmetry * pairs + pair) * pairs + pair] = node == 0 && over_pole < 0 ? 0 : resampling.weights[node];
      for (Index i = 0; i < midpoints; ++i) {
        const Index midpoint = first_midpoint + 2 * i;
        const auto from = [&](Index image) { return kernel[std::abs(midpoint - image)]; };
        // The four images of a pole or of the equator are two points.
        const double value = (from(node) + over_pole * from(-node) +
                              over_equator * (from(circle - node) + over_pole * from(circle + node))) /
                             (node == 0 || 2 * node == circle ? 2 : 1);
        const Index at = (symmetry * midpoints + i) * pairs + pair;
        spread[at] = value;
        collect[at] = value * resampling.weights[midpoint] * rings_at(midpoint) / rings_at(node);
      }
    }
  }
  const DeviceTable spreading(spread);
  const DeviceTable collecting(collect);
  DeviceTable result(matrices);
  const Index workspace_bytes = Blas::workspace_for(result.bytes());
  const Memory workspace = allocate_device(workspace_bytes);
  blas.use_workspace(workspace.get(), workspace_bytes);
  blas.multiply({DType::f64,
                 pairs,
                 pairs,
                 midpoints,
                 {spreading.data(), pairs, false, midpoints * pairs},
                 {collecting.data(), pairs, true, midpoints * pairs},
                 {result.for_setup(), pairs, false, pairs * pairs},
                 true,
                 profile_symmetries},
                nullptr);
  check(cudaStreamSynchronize(nullptr), "cudaStreamSynchronize");
  return result;
}

}  // namespace tesseral::cuda
