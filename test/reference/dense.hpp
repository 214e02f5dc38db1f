#pragma once

#include <cstdint>
#include <vector>

// A linear layer and a loss on whole, row-major arrays, summed in long double.

namespace reference {

struct DenseLayer {
  std::int64_t in = 0;
  std::int64_t out = 0;
  std::vector<double> weight;  ///< [out][in]
  std::vector<double> bias;    ///< [out], or empty.
};

struct DenseGradients {
  std::vector<double> input;
  std::vector<double> weight;
  std::vector<double> bias;
};

/// `x` is [samples][in], and the result and `dy` are [samples][out].
std::vector<double> forward(const DenseLayer& layer, const std::vector<double>& x);
DenseGradients backward(const DenseLayer& layer, const std::vector<double>& x, const std::vector<double>& dy);

struct Losses {
  std::vector<double> loss;      ///< [samples]
  std::vector<double> gradient;  ///< [samples][tokens]: of each sample's own loss.
};

/// A negative target gets zeros.
Losses cross_entropy(const std::vector<double>& logits, const std::vector<std::int64_t>& targets, double smoothing);

}  // namespace reference
