#pragma once

#include <vector>

#include "backend/backend.hpp"

namespace tesseral {

/// Neighbouring degrees that one batch of products takes. Each has as many rows as the highest needs.
struct DegreeBand {
  Range degrees;  ///< Counted from the rank's first.
  Index first_row = 0;
  Index rows_each = 0;
};

/// The rows of one rank's coefficients in a convolution's spectra: by degree, and then by order, with m <= l.
class DegreeMajorOrder {
 public:
  DegreeMajorOrder(const Schedule& schedule, Range degrees, Device device);

  const std::vector<DegreeBand>& bands() const { return bands_; }
  Index rows() const { return rows_; }
  /// The table of DegreeMajorArray, on the device. The schedule is that of any transform with the same layout.
  Memory upload_places(Backend& backend, const Schedule& schedule) const;

 private:
  Range degrees_;
  std::vector<DegreeBand> bands_;
  Index rows_ = 0;
};

}  // namespace tesseral
