#pragma once

#include "schedule/schedule.hpp"
#include "tesseral/export.h"

// The light stages that work inside the buffers, for both back ends. Each kernel is called for three indices.

namespace tesseral {

/// The orders of one rank's rings, in a Fourier buffer of some series.
template <class T>
struct RingOrders {
  TESSERAL_ANYWHERE T& real(Index order, Index ring, Index column) const {
    return fourier[(rows[order].offset + ring - rows[order].rings.begin) * series + column];
  }
  TESSERAL_ANYWHERE T& imaginary(Index order, Index ring, Index column) const {
    return (&real(order, ring, column))[rows[order].plane * series];
  }

  const FourierRow* rows;
  T* fourier;
  Index series;
};

/// The most orders that one of the rings drops or halves.
inline Index most_dropped_orders(const Schedule& schedule) {
  Index most = 0;
  for (const DroppingRing& ring : schedule.dropping_rings)
    most = std::max(most, ring.orders.size() + (ring.halves_last ? 1 : 0));
  return most;
}

template <class T>
struct DropOrders {
  TESSERAL_ANYWHERE void operator()(Index column, Index entry, Index from_top) const {
    const DroppingRing& own = rings[entry];
    const Index m = own.orders.end - 1 - from_top;
    if (m >= own.orders.begin) orders.real(m, own.ring, column) = orders.imaginary(m, own.ring, column) = 0;
    if (m != own.orders.begin - 1 || !own.halves_last || !is_of_synthesis) return;
    orders.real(m, own.ring, column) /= 2;
    orders.imaginary(m, own.ring, column) /= 2;
  }

  RingOrders<T> orders;
  const DroppingRing* rings;
  bool is_of_synthesis;  ///< Or of its adjoint.
};

/// An FFT to a ring's points and back, over half the ring's length. With t = exp(i n first_longitude), the orders
/// r + q n and q n - r are one wave of the amplitude B = sum of F_(r + q n) t^q + conj(F_(q n - r) t^q). They come back
/// as B / t^q and conj(B) / t^q. An order without an alias comes back as it was.
template <class T>
struct FoldOrders {
  struct Number {
    TESSERAL_ANYWHERE Number times(const Number& other) const {
      return {re * other.re - im * other.im, re * other.im + im * other.re};
    }
    TESSERAL_ANYWHERE Number conjugate() const { return {re, -im}; }

    double re;
    double im;
  };

  TESSERAL_ANYWHERE void operator()(Index column, Index entry, Index /*z*/) const {
    const AliasedOrders own = aliases[entry];
    const Number turn{own.turn_real, own.turn_imaginary};
    const auto for_each_alias = [&](const auto& visit) {
      Number power{1, 0};
      for (int m = own.lowest; m < own.end; m += own.length, power = power.times(turn)) visit(m, power, false);
      power = turn;
      for (int m = own.length - own.lowest; m < own.end; m += own.length, power = power.times(turn))
        visit(m, power, true);
    };
    Number wave{0, 0};
    for_each_alias([&](int m, const Number& power, bool is_mirrored) {
      const double re = orders.real(m, own.ring, column);
      const Number term = m == 0 ? Number{2 * re, 0} : Number{re, orders.imaginary(m, own.ring, column)}.times(power);
      wave = {wave.re + term.re, wave.im + (is_mirrored ? -term.im : term.im)};
    });
    for_each_alias([&](int m, const Number& power, bool is_mirrored) {
      const Number back = (is_mirrored ? wave.conjugate() : wave).times(power.conjugate());
      orders.real(m, own.ring, column) = static_cast<T>(back.re);
      orders.imaginary(m, own.ring, column) = m == 0 ? 0 : static_cast<T>(back.im);
    });
  }

  RingOrders<T> orders;
  const AliasedOrders* aliases;
};

/// One step of transform/iteration.hpp, on `count` numbers of each array.
struct IterationStep {
  std::byte* spectral;  ///< It has the plain sum or G r, and gets the next r, or after the last step x.
  std::byte* residual;
  std::byte* solution;
  Index count;
  double previous_size;
  double size;
  bool is_first;
  bool is_last;
};

template <class T>
struct Iterate {
  explicit Iterate(const IterationStep& step)
      : spectral(reinterpret_cast<T*>(step.spectral)),
        residual(reinterpret_cast<T*>(step.residual)),
        solution(reinterpret_cast<T*>(step.solution)),
        previous_size(static_cast<T>(step.previous_size)),
        size(static_cast<T>(step.size)),
        is_first(step.is_first),
        is_last(step.is_last) {}

  TESSERAL_ANYWHERE void operator()(Index i, Index /*y*/, Index /*z*/) const {
    const T r = is_first ? spectral[i] : residual[i] - previous_size * spectral[i];
    const T x = is_first ? size * r : solution[i] + size * r;
    spectral[i] = is_last ? x : r;
    if (is_last) return;
    residual[i] = r;
    solution[i] = x;
  }

  T* spectral;
  T* residual;
  T* solution;
  T previous_size;
  T size;
  bool is_first;
  bool is_last;
};

}  // namespace tesseral
