#include "dense.hpp"

#include <cmath>

namespace reference {
namespace {

using std::int64_t;

/// The matrix whose entry (i, j) is the sum over k of term(i, j, k).
template <class Term>
std::vector<double> sums(int64_t rows, int64_t columns, int64_t terms, const Term& term) {
  std::vector<double> matrix;
  for (int64_t entry = 0; entry < rows * columns; ++entry) {
    long double sum = 0;
    for (int64_t k = 0; k < terms; ++k) sum += term(entry / columns, entry % columns, k);
    matrix.push_back(static_cast<double>(sum));
  }
  return matrix;
}

long double times(double a, double b) { return static_cast<long double>(a) * b; }

}  // namespace

std::vector<double> forward(const DenseLayer& layer, const std::vector<double>& x) {
  return sums(std::ssize(x) / layer.in, layer.out, layer.in, [&](int64_t s, int64_t o, int64_t i) {
    return times(x[s * layer.in + i], layer.weight[o * layer.in + i]) +
           (i == 0 && !layer.bias.empty() ? layer.bias[o] : 0);
  });
}

DenseGradients backward(const DenseLayer& layer, const std::vector<double>& x, const std::vector<double>& dy) {
  const int64_t samples = std::ssize(x) / layer.in;
  return {
      sums(samples, layer.in, layer.out,
           [&](int64_t s, int64_t i, int64_t o) {
             return times(dy[s * layer.out + o], layer.weight[o * layer.in + i]);
           }),
      sums(layer.out, layer.in, samples,
           [&](int64_t o, int64_t i, int64_t s) { return times(dy[s * layer.out + o], x[s * layer.in + i]); }),
      sums(1, std::ssize(layer.bias), samples, [&](int64_t, int64_t o, int64_t s) { return dy[s * layer.out + o]; })};
}

Losses cross_entropy(const std::vector<double>& logits, const std::vector<int64_t>& targets, double smoothing) {
  Losses result{std::vector<double>(targets.size()), std::vector<double>(logits.size())};
  for (std::size_t s = 0; s < targets.size(); ++s) {
    if (targets[s] < 0) continue;
    const std::size_t tokens = logits.size() / targets.size();
    const auto weight = [&](std::size_t token) {
      return std::exp(static_cast<long double>(logits[s * tokens + token]));
    };
    long double total = 0;
    for (std::size_t token = 0; token < tokens; ++token) total += weight(token);
    long double loss = 0;
    for (std::size_t token = 0; token < tokens; ++token) {
      const long double wanted = smoothing / static_cast<long double>(tokens) +
                                 (static_cast<int64_t>(token) == targets[s] ? 1 - smoothing : 0);
      loss -= wanted * std::log(weight(token) / total);
      result.gradient[s * tokens + token] = static_cast<double>(weight(token) / total - wanted);
    }
    result.loss[s] = static_cast<double>(loss);
  }
  return result;
}

}  // namespace reference
