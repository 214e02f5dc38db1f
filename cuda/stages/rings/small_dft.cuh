#pragma once

#include <numbers>

#include "kernel/instructions.cuh"
#include "tesseral/export.h"

namespace tesseral::cuda {

/// cos(2 pi part / whole) at compile time, from a series on at most an eighth of the circle.
TESSERAL_ANYWHERE constexpr double cosine_of_turn(int part, int whole) {
  part %= whole;
  if (2 * part > whole) return cosine_of_turn(whole - part, whole);
  if (4 * part > whole) return -cosine_of_turn(whole - 2 * part, 2 * whole);
  const bool takes_sine = 8 * part > whole;
  const double x = std::numbers::pi * (takes_sine ? whole - 4 * part : 4 * part) / (2 * whole);
  double sum = 1;
  for (int n = takes_sine ? 21 : 20; n > 1; n -= 2) sum = 1 - sum * x * x / (n * (n - 1));
  return takes_sine ? x * sum : sum;
}

template <class T, int Size>
struct Roots {
  TESSERAL_ANYWHERE constexpr Roots() {
    for (int k = 0; k < Size; ++k) {
      cos[k] = static_cast<T>(cosine_of_turn(k, Size));
      sin[k] = static_cast<T>(cosine_of_turn(4 * k + 3 * Size, 4 * Size));
    }
  }

  T cos[Size]{};
  T sin[Size]{};
};

/// Of an odd prime size. Mirrored terms share their products.
template <class T, int Size>
TESSERAL_DEVICE void odd_dft(T (&re)[Size], T (&im)[Size]) {
  constexpr Roots<T, Size> roots;
  T x[Size] = {re[0]};
  T y[Size] = {im[0]};
  TESSERAL_UNROLL()
  for (int j = 1; j <= Size / 2; ++j) {
    x[j] = re[j] + re[Size - j];
    y[j] = im[j] + im[Size - j];
    x[Size - j] = re[j] - re[Size - j];
    y[Size - j] = im[j] - im[Size - j];
    re[0] += x[j];
    im[0] += y[j];
  }
  TESSERAL_UNROLL()
  for (int k = 1; k <= Size / 2; ++k) {
    T even_re = x[0];
    T even_im = y[0];
    T odd_re = roots.sin[k] * y[Size - 1];
    T odd_im = roots.sin[k] * x[Size - 1];
    TESSERAL_UNROLL()
    for (int j = 1; j <= Size / 2; ++j) {
      even_re += roots.cos[j * k % Size] * x[j];
      even_im += roots.cos[j * k % Size] * y[j];
      if (j == 1) continue;
      odd_re += roots.sin[j * k % Size] * y[Size - j];
      odd_im += roots.sin[j * k % Size] * x[Size - j];
    }
    re[k] = even_re + odd_re;
    im[k] = even_im - odd_im;
    re[Size - k] = even_re - odd_re;
    im[Size - k] = even_im + odd_im;
  }
}

/// The forward DFT of a few numbers in registers. Its size has no prime factor above 5.
template <class T, int Size>
TESSERAL_DEVICE void dft(T (&re)[Size], T (&im)[Size]) {
  if constexpr (Size == 2) {
    const T x = re[0] - re[1];
    const T y = im[0] - im[1];
    re[0] += re[1];
    im[0] += im[1];
    re[1] = x;
    im[1] = y;
  } else if constexpr (Size == 3 || Size == 5) {
    odd_dft(re, im);
  } else {
    constexpr Roots<T, Size> roots;
    constexpr int rows = Size % 2 == 0 ? 2 : 3;
    constexpr int columns = Size / rows;
    T x[rows][columns];
    T y[rows][columns];
    TESSERAL_UNROLL()
    for (int j = 0; j < columns; ++j) {
      T a[rows];
      T b[rows];
      TESSERAL_UNROLL()
      for (int i = 0; i < rows; ++i) {
        a[i] = re[j + i * columns];
        b[i] = im[j + i * columns];
      }
      dft(a, b);
      TESSERAL_UNROLL()
      for (int k = 0; k < rows; ++k) {
        // The compiler may not drop a product with zero by itself.
        const bool is_quarter = 4 * j * k == Size;
        x[k][j] = j * k == 0 ? a[k] : (is_quarter ? b[k] : roots.cos[j * k] * a[k] + roots.sin[j * k] * b[k]);
        y[k][j] = j * k == 0 ? b[k] : (is_quarter ? -a[k] : roots.cos[j * k] * b[k] - roots.sin[j * k] * a[k]);
      }
    }
    TESSERAL_UNROLL()
    for (int k = 0; k < rows; ++k) {
      dft(x[k], y[k]);
      TESSERAL_UNROLL()
      for (int j = 0; j < columns; ++j) {
        re[k + rows * j] = x[k][j];
        im[k + rows * j] = y[k][j];
      }
    }
  }
}

}  // namespace tesseral::cuda
