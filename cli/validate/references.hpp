#pragma once

#include "job.hpp"
#include "reference/direct_sums.hpp"

// What the checks of transforms hold a distributed result against: a serial run, and samples of the direct sums.

namespace tesseral::cli {

// Like distribute() and collect(), with whole coefficients as [a, b, l, m] in any layout.
void distribute_coefficients(const Transform& sht, const ConstView& whole, const View& block);
Tensor collect_coefficients(const Transform& sht, const ConstView& block, const Shape& leading);

/// One rank on the CPU, with the job's threads and kernels.
Mesh serial_mesh(const Job& job);
/// The same options for whole arrays.
TransformOptions serial_options(TransformOptions options);
/// The CPU promises the same bits on any mesh, as long as all ranks run the same kernels. Collective.
bool expects_same_bits(const Job& job);

reference::DirectSums direct_sums_for(const Transform& sht, bool winds);

struct Samples {
  std::vector<double> direct;
  std::vector<double> computed;
};

// These add some rings or some orders of one field to the samples. `input` and `output` are [component, ...].
void sample_rings(const reference::DirectSums& sums, reference::Operator which, const Grid& grid,
                  const ConstView& input, const ConstView& output, Samples& samples);
void sample_orders(const reference::DirectSums& sums, reference::Operator which, const Grid& grid,
                   const ConstView& input, const ConstView& output, Samples& samples);

}  // namespace tesseral::cli
