#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>

#include "backend/field_array.hpp"
#include "tesseral/detail/dispatch.hpp"

// The spectral operators' kernels. A back end supplies `launch(kernel, fields)`, which shares the work among its
// threads. A GPU's threads call the kernel's methods, and the CPU has vector loops of the same arithmetic.

namespace tesseral {

/// The entries of one order in a rank's coefficient block: a column of a rectangular one, or a run of a packed one.
struct OrderLine {
  Index row;  ///< Of its first coefficient, like the column.
  Index column;
  Range degrees;
  bool is_zonal;
};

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
  /// On the host, for every stored column of a rectangular block and every order of a packed one.
  const OrderLine* host_lines = nullptr;
  Index lines = 0;
};

struct DegreeScaling {
  const DegreeTable& table;
  const double* factors;  ///< On the device.
  const ConstView& input;
  const View& output;
};

/// Sums of squares, or of products of two arrays, that do not depend on their order: the terms are cut to a fixed point
/// below the largest one, and added as integers. The results are [field][degree], on the device.
struct DegreeProducts {
  static constexpr double word = 0x1p45;

  /// The power of two that takes numbers up to the one with these bits below 1.
  static TESSERAL_ANYWHERE int exponent_of(std::uint64_t largest) {
    const int exponent = static_cast<int>(largest >> 52) - 1022;
    return exponent < -1000 ? -1000 : exponent;
  }
  /// Quicker than ldexp.
  static double power_of_two(int exponent) {
    if (exponent < -1022 || exponent > 1023) return std::ldexp(1.0, exponent);
    const std::uint64_t bits = static_cast<std::uint64_t>(exponent + 1023) << 52;
    double power = 0;
    std::memcpy(&power, &bits, sizeof(power));
    return power;
  }
  static TESSERAL_ANYWHERE bool is_finite(std::uint64_t largest) { return (largest >> 52) != 0x7ff; }

  const DegreeTable& table;
  const ConstView& input;
  const ConstView* other;  ///< Null for squares.
  Range fields;
  /// The bits of the largest absolute value of a real or an imaginary part, of `input` and then of any `other`. Found
  /// if `sums` is null, and otherwise read.
  std::uint64_t* largest;
  std::uint64_t* sums;  ///< Two signed words each: in units of 1 / word, and of its square.
};

/// The sum of weights[l] |a_lm|^2 over each line of a packed block, for the CPU. The results are [line][field].
struct OrderSquares {
  const DegreeTable& table;
  const ConstView& input;
  const double* weights;
  Range fields;
  double* sums;
};

template <class T>
struct Coefficient {
  T re;
  T im;
};

/// The caller's spectra, complex or real.
template <class T>
struct Spectra {
  Spectra(const ConstView& view, int field_dims)
      : data(static_cast<T*>(const_cast<void*>(view.data()))), strides(view, field_dims) {}

  TESSERAL_ANYWHERE T* real_part(Index field, Index row, Index column) const {
    return data + strides(field, row, column);
  }

  T* data;
  SpectraStrides strides;
};

template <class T>
struct ScaleDegreesKernel {
  TESSERAL_ANYWHERE void operator()(Index column, Index row, Index field) const {
    const std::int32_t label = table.labels[row * table.columns + column];
    const T* from = input.real_part(field, row, column);
    const Coefficient<T> value =
        label < 0 ? Coefficient<T>{0, 0} : scaled({from[0], from[input.strides.imaginary]}, label, factors[label / 2]);
    T* to = output.real_part(field, row, column);
    to[0] = value.re;
    to[output.strides.imaginary] = value.im;
  }

  static TESSERAL_ANYWHERE Coefficient<T> scaled(const Coefficient<T>& given, std::int32_t label, double factor) {
    return {static_cast<T>(factor * given.re), label % 2 == 0 ? 0 : static_cast<T>(factor * given.im)};
  }

  DegreeTable table;
  const double* factors;
  Spectra<T> input;
  Spectra<T> output;
};

/// The two words of a sum, or the bits of the largest part and a zero.
struct DegreeTotal {
  std::uint64_t high = 0;
  std::uint64_t low = 0;
};

template <class T, bool IsCross>
struct DegreeProductsKernel {
  /// Over every `step`th entry of a degree, from its entry `first` on.
  template <class Read>
  TESSERAL_ANYWHERE DegreeTotal total_of(Index degree, Index field, int first, int step, const Read& read) const {
    const Index at = field * table.degrees + degree;
    const Index other_at = IsCross ? at + to_other : at;
    std::uint64_t high = 0;
    std::uint64_t low = 0;
    const bool adds =
        sums != nullptr && DegreeProducts::is_finite(largest[at]) && DegreeProducts::is_finite(largest[other_at]);
    const double scale = adds ? std::ldexp(1.0, -DegreeProducts::exponent_of(largest[at])) : 0;
    const double other_scale =
        IsCross && adds ? std::ldexp(1.0, -DegreeProducts::exponent_of(largest[other_at])) : scale;
    const auto columns = static_cast<std::int32_t>(table.columns);
    for (Index i = table.starts[degree] + first; i < table.starts[degree + 1]; i += step) {
      const std::int32_t entry = table.members[i];
      const bool is_zonal = table.labels[entry] % 2 == 0;
      const auto entry_of = [&](const Spectra<T>& array) {
        const Coefficient<T> value =
            read(array.real_part(first_field + field, entry / columns, entry % columns), array.strides.imaginary);
        return Coefficient<double>{value.re, is_zonal ? 0 : value.im};
      };
      const Coefficient<double> a = entry_of(inputs[0]);
      if (sums == nullptr) high = larger(larger(high, a.re), a.im);
      if (!adds) continue;
      const Coefficient<double> b = IsCross ? entry_of(inputs[1]) : a;
      const double term = ((a.re * scale) * (b.re * other_scale) + (a.im * scale) * (b.im * other_scale)) *
                          (is_zonal ? 1 : 2) * DegreeProducts::word;
      const auto whole = static_cast<std::int64_t>(term);
      high += whole;
      low += static_cast<std::int64_t>((term - static_cast<double>(whole)) * DegreeProducts::word);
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
  Spectra<T> inputs[2];
  Index first_field;
  std::uint64_t* largest;
  Index to_other;  ///< From an entry of `largest` to the second input's.
  std::uint64_t* sums;
};

template <class Launch>
void run_kernel_of(const DegreeScaling& job, const Launch& launch) {
  const int dims = job.table.field_dims;
  with_precision(real_of(job.input.dtype()), [&]<class T>(T) {
    launch(ScaleDegreesKernel<T>{job.table, job.factors, {job.input, dims}, {job.output, dims}},
           leading_of_spectra(job.input, dims).elements());
  });
}

template <class Launch>
void run_kernel_of(const DegreeProducts& job, const Launch& launch) {
  with_precision(real_of(job.input.dtype()), [&]<class T>(T) {
    const auto run = [&](auto is_cross, const ConstView& other) {
      launch(DegreeProductsKernel<T, is_cross()>{job.table,
                                                 {{job.input, job.table.field_dims}, {other, job.table.field_dims}},
                                                 job.fields.begin,
                                                 job.largest,
                                                 job.fields.size() * job.table.degrees,
                                                 job.sums},
             job.fields.size());
    };
    if (job.other != nullptr) return run(std::true_type(), *job.other);
    run(std::false_type(), job.input);
  });
}

}  // namespace tesseral
