#pragma once

#include <cufft.h>

#include <array>
#include <vector>

#include "runtime/runtime.hpp"

namespace tesseral::cuda {

struct OrderShifts {
  std::vector<std::array<double, 2>> shifts;  ///< [longitude][m]: exp(-i m longitude).
  std::vector<int> longitude_of;              ///< For each of this rank's rings.
};

/// For the rings' first longitudes, and over each order's entry of `window` unless that is empty.
OrderShifts order_shifts(const TransformPlan& plan, const std::vector<long double>& window);

struct FftArrays {
  std::byte* points;  ///< Real [field][ring][length].
  std::byte* bins;    ///< Complex [field][ring][length / 2 + 1]. The transform to the grid spoils them.
  std::byte* work;
};

/// cuFFT's transforms, on fields of `rings` rows. The real ones are out of place, since in place takes a pass more.
///
/// A plan has one batch size, and making one allocates. So there is a plan for each power of two of fields, and a call
/// runs those that make up its count.
class RingFft {
 public:
  RingFft(int device, DType dtype, Index length, Index rings, Index max_fields);
  RingFft(const RingFft&) = delete;
  RingFft& operator=(const RingFft&) = delete;
  ~RingFft() { destroy(); }

  /// The work area for any count of fields up to this.
  Index work_bytes(Index fields) const;
  void run(Direction direction, Index fields, FftArrays arrays, Stream stream) const;

 private:
  void add_plan(Direction direction, Index fields);
  void destroy() noexcept;
  cufftResult execute(cufftHandle plan, bool forward, const FftArrays& arrays) const;

  struct Plan {
    cufftHandle handle;
    Direction direction;
    Index fields;
    Index work_bytes;
  };

  int device_;
  DType dtype_;
  Index length_;
  Index rings_;
  std::vector<Plan> plans_;
};

}  // namespace tesseral::cuda
