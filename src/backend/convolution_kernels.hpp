#pragma once

#include <cstdint>

#include "backend/field_array.hpp"
#include "schedule/operations.hpp"
#include "tesseral/detail/dispatch.hpp"

// What a spectral convolution needs of a back end, with the kernels that both back ends share.

namespace tesseral {

/// A chunk's fields in degree-major spectra, which are [row][field]. The coefficients of one degree are consecutive
/// rows, so that they form a matrix.
struct DegreeMajorFields {
  std::byte* data;
  /// Whether a row is complex numbers. Otherwise all its real parts come first, and then the imaginary ones.
  bool has_pairs;
  Index fields;  ///< In a row.
  Range chunk;
  Index rows;
  /// On the device: each row's offset in the spectral buffer, or -1 for a row of zeros.
  const std::int32_t* places;
};

template <class T, bool ToSpectra, bool BufferHasPairs, bool SpectraHavePairs>
struct MoveByDegree {
  // From one field's number to the next one's.
  static constexpr Index buffer_step = BufferHasPairs ? 2 : 1;
  static constexpr Index spectra_step = SpectraHavePairs ? 2 : 1;

  struct Parts {
    T* real;
    T* imaginary;
  };

  struct Row {
    TESSERAL_ANYWHERE void operator()(Index field) const {
      const Index in_buffer = buffer_step * field;
      const Index in_spectra = spectra_step * field;
      if constexpr (ToSpectra) {
        outside.real[in_spectra] = is_zero ? 0 : inside.real[in_buffer];
        outside.imaginary[in_spectra] = is_zero ? 0 : inside.imaginary[in_buffer];
      } else if (!is_zero) {
        inside.real[in_buffer] = outside.real[in_spectra];
        inside.imaginary[in_buffer] = outside.imaginary[in_spectra];
      }
    }

    Parts inside;
    Parts outside;
    bool is_zero;
  };

  TESSERAL_ANYWHERE Row row(Index number) const {
    const Index place = job.places[number];
    const Index series = job.chunk.end - job.chunk.begin;
    T* const inside = spectral + (place < 0 ? 0 : place * series);
    T* const outside = reinterpret_cast<T*>(job.data) + 2 * number * job.fields + spectra_step * job.chunk.begin;
    return {{inside, inside + (BufferHasPairs ? 1 : series)},
            {outside, outside + (SpectraHavePairs ? 1 : job.fields)},
            place < 0};
  }
  TESSERAL_ANYWHERE void operator()(Index field, Index number, Index /*z*/) const { row(number)(field); }

  DegreeMajorFields job;
  T* spectral;
};

/// Calls `launch(kernel)`, which runs it for each field of the chunk and each row.
template <bool BufferHasPairs, class T, class Launch>
void launch_move(Direction direction, const DegreeMajorFields& job, T* spectral, const Launch& launch) {
  const auto run = [&](auto to_spectra) {
    if (job.has_pairs) return launch(MoveByDegree<T, to_spectra(), BufferHasPairs, true>{job, spectral});
    launch(MoveByDegree<T, to_spectra(), BufferHasPairs, false>{job, spectral});
  };
  if (direction == Direction::to_coefficients) return run(std::true_type());
  run(std::false_type());
}

/// c = or += a b for each degree and group. The views are [degrees, groups, rows, columns] of row-major matrices, real
/// or complex, and none is empty. A factor may stand for its conjugate transpose.
struct BatchedProduct {
  Index inner() const { return a.shape()[a_is_adjoint ? 2 : 3]; }

  ConstView a;
  ConstView b;
  View c;
  bool a_is_adjoint = false;
  bool b_is_adjoint = false;
  bool accumulates = false;
  bool allow_tf32 = false;
  bool is_narrow = false;  ///< Whether the matrices are too small for BLAS, as those of a filter are.
};

/// Direct sums for a narrow product. A line is the entries of c along its groups, or along its rows if those are more.
template <class T, bool IsComplex>
struct NarrowProduct {
  /// Strides count real numbers.
  struct Operand {
    T* data;
    Index along_line;
    Index along_sum;
    T imaginary_sign;
  };

  struct Line {
    TESSERAL_ANYWHERE void add_term(Index x, Index k, T* sum) const {
      const T* const left = a.data + x * a.along_line + k * a.along_sum;
      const T* const right = b.data + x * b.along_line + k * b.along_sum;
      if constexpr (IsComplex) {
        const T left_imaginary = a.imaginary_sign * left[1];
        const T right_imaginary = b.imaginary_sign * right[1];
        const T imaginary = left[0] * right_imaginary + left_imaginary * right[0];
        sum[0] += left[0] * right[0] - left_imaginary * right_imaginary;
        sum[1] += imaginary;
      } else {
        sum[0] += left[0] * right[0];
      }
    }
    TESSERAL_ANYWHERE void operator()(Index x) const {
      T* const entry = c.data + x * c.along_line;
      T sum[2] = {accumulates ? entry[0] : 0, IsComplex && accumulates ? entry[1] : 0};
      for (Index k = 0; k < inner; ++k) add_term(x, k, sum);
      entry[0] = sum[0];
      if constexpr (IsComplex) entry[1] = sum[1];
    }

    Operand a;
    Operand b;
    Operand c;
    Index inner;
    bool accumulates;
  };

  explicit NarrowProduct(const BatchedProduct& job) {
    constexpr int few_groups = 8;
    const Shape& shape = job.c.shape();
    const int along = shape[1] < few_groups && shape[2] > shape[1] ? 2 : 1;
    length = shape[along];
    lines = shape.elements() / length;
    // `summed` is the dimension that the sum runs along, and c lacks.
    const auto describe = [&](const ConstView& stored, bool is_adjoint, int summed, Indexer& starts) {
      constexpr Index reals = IsComplex ? 2 : 1;
      const ConstView view = is_adjoint ? stored.transposed(2, 3) : stored;
      const auto stride = [&](int dim) { return dim == summed ? 0 : reals * view.strides()[dim]; };
      for (int dim = 3; dim >= 0; --dim) starts.add_slower(dim == along ? 1 : shape[dim], stride(dim));
      return Operand{static_cast<T*>(const_cast<void*>(view.data())), stride(along),
                     summed < 0 ? 0 : reals * view.strides()[summed], is_adjoint ? T{-1} : T{1}};
    };
    first = {describe(job.a, job.a_is_adjoint, 3, a_starts), describe(job.b, job.b_is_adjoint, 2, b_starts),
             describe(job.c, false, -1, c_starts), job.inner(), job.accumulates};
  }

  TESSERAL_ANYWHERE Line line(Index number) const {
    Line own = first;
    own.a.data += a_starts(number);
    own.b.data += b_starts(number);
    own.c.data += c_starts(number);
    return own;
  }
  TESSERAL_ANYWHERE void operator()(Index x, Index number, Index /*z*/) const { line(number)(x); }

  Line first{};
  Indexer a_starts;
  Indexer b_starts;
  Indexer c_starts;
  Index length = 0;
  Index lines = 0;
};

/// Calls `launch(kernel)` with the NarrowProduct of the job's dtype.
template <class Launch>
void launch_narrow(const BatchedProduct& job, const Launch& launch) {
  with_precision(real_of(job.c.dtype()), [&]<class T>(T) {
    if (job.c.dtype() == dtype_of<T>()) return launch(NarrowProduct<T, false>(job));
    launch(NarrowProduct<T, true>(job));
  });
}

}  // namespace tesseral
