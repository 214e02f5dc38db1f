#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <type_traits>

#include "cpu/memory_sizes.hpp"
#include "schedule/schedule.hpp"

// The arguments of the kernels between a ring's points and its orders.

namespace tesseral::cpu {

/// The rings of one FFT batch, a ring for each lane, or the same segment of each. Spare lanes repeat the first.
template <class T>
struct LaneRings {
  std::array<T*, max_vector_bytes / sizeof(T)> points_of{};
  Index lanes = 0;
  Index points = 0;
  Index first = 0;           ///< On the ring. The segments of a batch are loaded in their order.
  bool are_in_place = true;  ///< False if some have to be joined in scratch space first.
};

/// A few neighbouring rings of a vector of series, in arrays with the latitude fastest.
template <class T>
struct LaneColumns {
  std::array<T*, max_vector_bytes / sizeof(T)> first_of;
  Index point_stride;
  Index rings;      ///< At most a vector.
  Index work_step;  ///< From one ring's batch to the next one's.
};

/// Some stretches of memory, each `points` long, that an FFT fetches while it computes.
template <class T>
struct Stretches {
  std::array<const T*, 2 * max_vector_bytes / sizeof(T)> first_of;
  Index count = 0;
  Index points = 0;
};

/// An integer as wide as T.
template <class T>
using LaneNumber = std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>;

/// Where a few FFT batches lie in the Fourier buffer. Series s is ring s / fields of field s % fields.
template <class T>
struct LaneOrders {
  std::span<const FourierRow> rows;
  T* fourier = nullptr;
  Index fields = 0;
  Range series;
  bool streams = false;  ///< Whether stores of whole cache lines go past the caches.
  bool fetches = false;  ///< Whether the buffer is too large to be in the second-level cache.
  /// Where rings of one length start at different longitudes: exp(-i m longitude) as [order][real, imaginary][each of
  /// at most a vector of longitudes], with a spare vector at the end.
  const T* turns = nullptr;
  Index longitudes = 0;
  const LaneNumber<T>* longitude_of = nullptr;  ///< For each lane of the batches.
};

}  // namespace tesseral::cpu
