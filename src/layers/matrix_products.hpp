#pragma once

#include <array>
#include <memory>

#include "backend/backend.hpp"

namespace tesseral {

/// The three products of a linear layer, on activations with any strides whose features lie along `dim`.
/// GEMMs run on the arrays where they are. Only a matrix without a unit stride is copied, a tile at a time.
class MatrixProducts {
 public:
  MatrixProducts(std::shared_ptr<Backend> backend, DType dtype);

  /// result = or += activations x matrix, where the matrix is [their features, the result's features].
  void apply(const ConstView& activations, const ConstView& matrix, const View& result, int dim, bool accumulate,
             Stream stream);
  /// result[i, j] = or += the sum over the samples of a[i] b[j].
  void correlate(const ConstView& a, const ConstView& b, const View& result, int dim, bool accumulate, Stream stream);
  /// result[i] = or += the sum over the samples of a[i].
  void sum_samples(const ConstView& a, const View& result, int dim, bool accumulate, Stream stream);

 private:
  void multiply(const ConstView& a, const ConstView& b, const View& c, bool accumulate, Stream stream);
  View tile(int index, const Shape& shape) const;

  std::shared_ptr<Backend> backend_;
  DType dtype_;
  Memory tiles_;
  Memory ones_;
};

}  // namespace tesseral
