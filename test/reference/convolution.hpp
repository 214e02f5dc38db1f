#pragma once

#include "direct_sums.hpp"

// A spectral convolution on whole, row-major arrays: direct sums around a dense product for each degree.

namespace reference {

struct Convolution {
  const DirectSums& from;
  const DirectSums& to;
  std::int64_t samples = 0;
  std::int64_t groups = 0;
  std::int64_t inputs = 0;  ///< Of a group, like the next one.
  std::int64_t outputs = 0;
  bool is_complex = true;
  std::vector<double> weight;  ///< [degree][group][input][output], and then the two parts of a complex one.
};

struct ConvolutionResults {
  std::vector<double> output;
  std::vector<double> input_gradient;
  std::vector<double> weight_gradient;
};

/// `x` and `dy` are [sample][channel][point].
ConvolutionResults convolve(const Convolution& convolution, std::span<const double> x, std::span<const double> dy);

}  // namespace reference
