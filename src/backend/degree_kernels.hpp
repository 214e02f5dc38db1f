#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>

#include "backend/field_array.hpp"
#include "tesseral/detail/dispatch.hpp"

// The spectral operators' kernels. A back end supplies `launch(x, y, z, kernel)`, which calls `kernel` for each of
// the three indices, or shares the same work among threads by the kernel's other methods.

namespace tesseral {

/// What each entry of one rank's coefficient block is. The arrays are on the device.
struct DegreeTable {
  int field_dims = 2;
  Index rows = 0;
  Index columns = 0;
  Index degrees = 0;
  /// For each stored entry: 2 l, plus 1 if m > 0. It is -1 for padding and for m > l.
  const std::int32_t* labels = nullptr;
  /// The entries of degree l are members[starts[l]] up to members[starts[l + 1]].
  const std::int32_t* starts = nullptr;
  const std::int32_t* members = nullptr;
};

struct DegreeScaling {
  const DegreeTable& table;
  const double* factors;  ///< On the device.
  const ConstView& input;
  const View& output;
};

/// Sums of squares that do not depend on their order: the terms are cut to a fixed point below the largest one, and
/// added as integers. All arrays are [field][degree], on the device.
struct DegreeSquares {
  static constexpr double word = 0x1p45;

  /// The power of two that takes numbers up to the one with these bits below 1.
  static TESSERAL_ANYWHERE int exponent_of(std::uint64_t largest) {
    const int exponent = static_cast<int>(largest >> 52) - 1022;
    return exponent < -1000 ? -1000 : exponent;
  }
  static TESSERAL_ANYWHERE bool is_finite(std::uint64_t largest) { return (largest >> 52) != 0x7ff; }

  const DegreeTable& table;
  const ConstView& input;
  Range fields;
  /// The bits of the largest absolute value of a real or an imaginary part. Found if `sums` is null, and otherwise
  /// read.
  std::uint64_t* largest;
  std::uint64_t* sums;  ///< Two words each: in units of 1 / word, and of its square.
};

template <class T>
struct ScaleDegreesKernel {
  TESSERAL_ANYWHERE void operator()(Index column, Index row, Index field) const {
    const std::int32_t label = table.labels[row * table.columns + column];
    output(field, row)[column] =
        label < 0 ? LooseComplex<T>{0, 0} : scaled(input(field, row)[column], label, factors[label / 2]);
  }

  static TESSERAL_ANYWHERE LooseComplex<T> scaled(const LooseComplex<T>& given, std::int32_t label, double factor) {
    return {static_cast<T>(factor * given.re), label % 2 == 0 ? 0 : static_cast<T>(factor * given.im)};
  }

  DegreeTable table;
  const double* factors;
  FieldArray<LooseComplex<T>> input;
  FieldArray<LooseComplex<T>> output;
};

/// The two words of a sum of squares, or the bits of the largest part and a zero.
struct DegreeTotal {
  std::uint64_t high = 0;
  std::uint64_t low = 0;
};

template <class T>
struct DegreeSquaresKernel {
  void operator()(Index degree, Index field, Index /*z*/) const {
    keep(degree, field, total_of(degree, field, 0, 1, [](const LooseComplex<T>& value) { return value; }));
  }

  /// Over every `step`th entry of a degree, from its entry `first` on.
  template <class Read>
  TESSERAL_ANYWHERE DegreeTotal total_of(Index degree, Index field, int first, int step, const Read& read) const {
    const Index at = field * table.degrees + degree;
    std::uint64_t high = 0;
    std::uint64_t low = 0;
    const bool adds = sums != nullptr && DegreeSquares::is_finite(largest[at]);
    const double scale = adds ? std::ldexp(1.0, -DegreeSquares::exponent_of(largest[at])) : 0;
    const auto columns = static_cast<std::int32_t>(table.columns);
    for (Index i = table.starts[degree] + first; i < table.starts[degree + 1]; i += step) {
      const std::int32_t entry = table.members[i];
      const LooseComplex<T> value = read(input(first_field + field, entry / columns)[entry % columns]);
      const bool is_zonal = table.labels[entry] % 2 == 0;
      const double re = value.re;
      const double im = is_zonal ? 0 : value.im;
      if (sums == nullptr) high = larger(larger(high, re), im);
      if (!adds) continue;
      const double term =
          ((re * scale) * (re * scale) + (im * scale) * (im * scale)) * (is_zonal ? 1 : 2) * DegreeSquares::word;
      const auto whole = static_cast<std::int64_t>(term);
      high += whole;
      low += static_cast<std::int64_t>((term - static_cast<double>(whole)) * DegreeSquares::word);
    }
    return {high, low};
  }

  TESSERAL_ANYWHERE DegreeTotal joined(const DegreeTotal& a, const DegreeTotal& b) const {
    if (sums == nullptr) return a.high > b.high ? a : b;
    return {a.high + b.high, a.low + b.low};
  }

  TESSERAL_ANYWHERE void keep(Index degree, Index field, const DegreeTotal& total) const {
    const Index at = field * table.degrees + degree;
    if (sums == nullptr) {
      largest[at] = total.high;
    } else {
      sums[2 * at] = total.high;
      sums[2 * at + 1] = total.low;
    }
  }

  // Without the sign, bits are in the order of the values, with NaN last.
  static TESSERAL_ANYWHERE std::uint64_t larger(std::uint64_t bits, double value) {
    std::uint64_t other = 0;
    std::memcpy(&other, &value, sizeof(other));
    other = other << 1 >> 1;
    return other > bits ? other : bits;
  }

  DegreeTable table;
  FieldArray<LooseComplex<T>> input;
  Index first_field;
  std::uint64_t* largest;
  std::uint64_t* sums;
};

template <class Launch>
void run_kernel_of(const DegreeScaling& job, const Launch& launch) {
  const DegreeTable& table = job.table;
  const Index fields = job.input.shape().first(job.input.ndim() - table.field_dims).elements();
  const auto run = [&]<class T>(T) {
    launch(table.columns, table.rows, fields,
           ScaleDegreesKernel<T>{table, job.factors, {job.input, table.field_dims}, {job.output, table.field_dims}});
  };
  with_precision(real_of(job.input.dtype()), run);
}

template <class Launch>
void run_kernel_of(const DegreeSquares& job, const Launch& launch) {
  const auto run = [&]<class T>(T) {
    launch(
        job.table.degrees, job.fields.size(), 1,
        DegreeSquaresKernel<T>{job.table, {job.input, job.table.field_dims}, job.fields.begin, job.largest, job.sums});
  };
  with_precision(real_of(job.input.dtype()), run);
}

}  // namespace tesseral
