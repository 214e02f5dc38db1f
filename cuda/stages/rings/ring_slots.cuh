#pragma once

#include "kernel/launch.cuh"
#include "stages/rings/ring_plan.hpp"
#include "stages/rings/small_dft.cuh"

// A block's rows in shared memory, and their FFTs. ring_plan.hpp has the words.

namespace tesseral::cuda {

template <class T>
struct ComplexPack {
  /// Adds (x + i y) times `other`, or times its conjugate.
  template <bool Conjugates = false>
  TESSERAL_DEVICE void add(T x, T y, const ComplexPack& other) {
    TESSERAL_UNROLL()
    for (int i = 0; i < Pack<T>::size; ++i) {
      const T other_im = Conjugates ? -other.im[i] : other.im[i];
      re[i] = re[i] + x * other.re[i] - y * other_im;
      im[i] = im[i] + x * other_im + y * other.re[i];
    }
  }
  TESSERAL_DEVICE ComplexPack times(T x, T y) const {
    ComplexPack product;
    TESSERAL_UNROLL()
    for (int i = 0; i < Pack<T>::size; ++i) {
      product.re[i] = x * re[i] - y * im[i];
      product.im[i] = x * im[i] + y * re[i];
    }
    return product;
  }

  Pack<T> re;
  Pack<T> im;
};

/// A thread's share of one pack of the block. The threads of a pack are its workers.
struct RowShare {
  /// Neighbouring threads take neighbouring packs, which lie together in the Fourier buffer.
  static TESSERAL_DEVICE RowShare across_packs(int length, int pack_bits) {
    return {pack_bits, thread_index() & ((1 << pack_bits) - 1), thread_index() >> pack_bits,
            thread_count() >> pack_bits, plane_slots(length, pack_bits) * slot_bytes};
  }
  /// Neighbouring threads take neighbouring points.
  static TESSERAL_DEVICE RowShare along_ring(int length, int pack_bits) {
    const int workers = thread_count() >> pack_bits;
    return {pack_bits, thread_index() / workers, thread_index() & (workers - 1), workers,
            plane_slots(length, pack_bits) * slot_bytes};
  }

  /// Where a real part lies. The swizzle lets both runs of eight and strides of eight reach all banks.
  TESSERAL_DEVICE int real_part(int place) const {
    const int offset = ((place << pack_bits) + pack) * slot_bytes;
    return offset ^ (offset >> 3 & 0x70);
  }
  TESSERAL_DEVICE int cell(int number) const { return real_part(number >> 1) + (number & 1) * plane_bytes; }
  /// Where the first of a window's inputs lies. The others follow it.
  TESSERAL_DEVICE int inputs(const RingWindow& window) const {
    return pack * input_slots(window.inputs, window.taps, pack_bits) * slot_bytes;
  }

  template <class T>
  TESSERAL_DEVICE ComplexPack<T> get(int place, TESSERAL_SITE) const {
    return {load_shared<Pack<T>>(real_part(place), site), load_shared<Pack<T>>(real_part(place) + plane_bytes, site)};
  }
  template <class T>
  TESSERAL_DEVICE void put(int place, const ComplexPack<T>& value, TESSERAL_SITE) const {
    store_shared(real_part(place), value.re, site);
    store_shared(real_part(place) + plane_bytes, value.im, site);
  }

  int pack_bits;
  int pack;
  int worker;
  int workers;
  int plane_bytes;
};

/// Towards the grid it is the transpose: the twiddles come first, and real and imaginary parts trade places.
template <class T, bool ToOrders, int Radix>
TESSERAL_DEVICE void run_pass(const RowShare& share, int length, const FftPass& pass, const Pair<T>* twiddles) {
  for (int butterfly = share.worker; butterfly < length / Radix; butterfly += share.workers) {
    const int group = quotient(butterfly, pass.over_stride);
    const int phase = butterfly - group * pass.stride;
    const int first = group * pass.stride * Radix + phase;
    ComplexPack<T> values[Radix];
    const auto turn = [&] {
      if (pass.stride == 1) return;
      TESSERAL_UNROLL()
      for (int i = 1; i < Radix; ++i) {
        const Pair<T> twiddle =
            look_up(twiddles + static_cast<unsigned>(pass.first_twiddle + (i - 1) * pass.stride + phase));
        values[i] = values[i].times(twiddle.re, ToOrders ? twiddle.im : -twiddle.im);
      }
    };
    TESSERAL_UNROLL()
    for (int i = 0; i < Radix; ++i) values[i] = share.get<T>(first + i * pass.stride);
    if (!ToOrders) turn();
    TESSERAL_UNROLL()
    for (int v = 0; v < Pack<T>::size; ++v) {
      T re[Radix];
      T im[Radix];
      TESSERAL_UNROLL()
      for (int i = 0; i < Radix; ++i) {
        re[i] = values[i].re[v];
        im[i] = values[i].im[v];
      }
      dft(ToOrders ? re : im, ToOrders ? im : re);
      TESSERAL_UNROLL()
      for (int i = 0; i < Radix; ++i) {
        values[i].re[v] = re[i];
        values[i].im[v] = im[i];
      }
    }
    if (ToOrders) turn();
    TESSERAL_UNROLL()
    for (int i = 0; i < Radix; ++i) share.put(first + i * pass.stride, values[i]);
  }
}

/// It begins and ends with a barrier.
template <class T, bool ToOrders>
TESSERAL_DEVICE void run_passes(const RowShare& share, const FftRow& row, const FftPass* passes,
                                const Pair<T>* twiddles) {
  for (int i = 0; i < row.passes; ++i) {
    const FftPass pass = look_up(passes + row.first_pass + (ToOrders ? i : row.passes - 1 - i));
    const auto run_if = [&]<int Radix>(std::integral_constant<int, Radix>) {
      if (pass.radix == Radix) run_pass<T, ToOrders, Radix>(share, row.length, pass, twiddles);
    };
    sync_block();
    [&]<int... Radices>(std::integer_sequence<int, Radices...>) {
      (run_if(std::integral_constant<int, Radices>()), ...);
    }(std::integer_sequence<int, 2, 3, 4, 5, 6, 8, 9>());
  }
  sync_block();
}

}  // namespace tesseral::cuda
