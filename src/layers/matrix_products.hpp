#pragma once

#include <array>
#include <memory>
#include <span>

#include "backend/backend.hpp"
#include "tesseral/execution.hpp"

namespace tesseral {

/// The three products of a linear layer, on activations with any strides whose features lie along `dim`.
/// GEMMs run on the arrays where they are. Only a matrix without a unit stride is copied, a tile at a time.
/// Narrow floats are summed in f32, and rounded once. Unless one GEMM of the back end does that, they too go by tiles.
/// Their result may also be f32.
class MatrixProducts {
 public:
  /// Some features of the activations, and the rows of the matrix that they meet.
  struct Pairing {
    Range features;
    Range rows;
  };

  MatrixProducts(std::shared_ptr<Backend> backend, DType dtype, bool allow_tf32);

  /// result = or += activations x matrix, where the matrix is [their features, the result's features].
  void apply(const ConstView& activations, const ConstView& matrix, const View& result, int dim, bool accumulate,
             const Execution& execution);
  /// The same, over these features alone.
  void apply(const ConstView& activations, const ConstView& matrix, std::span<const Pairing> pairings,
             const View& result, int dim, bool accumulate, const Execution& execution);
  /// result[i, j] = or += the sum over the samples of a[i] b[j].
  void correlate(const ConstView& a, const ConstView& b, const View& result, int dim, bool accumulate,
                 const Execution& execution);
  /// result[i] = or += the sum over the samples of a[i].
  void sum_samples(const ConstView& a, const View& result, int dim, bool accumulate, const Execution& execution);
  /// A copy, which may widen or narrow.
  void move(const ConstView& source, const View& target, Stream stream) const;

 private:
  template <class ForEachTerm>
  void multiply(const ForEachTerm& for_each_term, const View& c, bool accumulate, const Execution& execution);
  View tile(int index, DType dtype, const ConstView& like) const;

  std::shared_ptr<Backend> backend_;
  DType dtype_;
  bool allow_tf32_;
  Index tile_side_;
  Memory tiles_;
  Memory ones_;
};

}  // namespace tesseral
