#pragma once

#include "comm/group_state.hpp"
#include "convolution/degree_major.hpp"
#include "tesseral/spectral_convolution.hpp"

namespace tesseral {

/// How a convolution's channels and its weight are divided.
struct ChannelDivision {
  /// `weight_degrees` has one dimension.
  ChannelDivision(const Group& over, Index in_channels, Index out_channels, Index groups, Index all_degrees,
                  const Block& weight_degrees);

  /// Whether a rank's products are terms of all ranks' outputs.
  bool is_exchanged() const { return whole_weight[1] == 1 && group.size() > 1; }
  Range outputs_of(int rank) const;

  Group group;
  Shape whole_weight;
  Block weight;
  Range inputs;
  Range outputs;
};

/// The arrays of one pass through the products. Spectra are [lines, samples, channels] without gaps. A line is a row
/// of complex coefficients, or for real weights its real or its imaginary parts.
struct MixedArrays {
  ConstView input{};
  ConstView weight{};
  View output{};
  ConstView output_gradient{};  ///< Only the backward pass has this, and it has no output.
  View weight_gradient{};
  View input_gradient{};
  bool accumulates = false;
  bool sums = true;
};

/// The products of a convolution's spectra with its weight, and the exchanges that belong to them.
class ChannelMixer {
 public:
  /// `sharers` are the ranks that hold the same part of the weight.
  ChannelMixer(std::shared_ptr<Backend> backend, DegreeMajorOrder order, const ChannelDivision& division,
               const Group& sharers, DType dtype);

  const DegreeMajorOrder& order() const { return order_; }
  const ChannelDivision& division() const { return division_; }
  const Group& sharers() const { return sharers_; }
  DType dtype() const { return dtype_; }
  Index lines_of(Index rows) const { return dtype_ == real_of(dtype_) ? 2 * rows : rows; }
  Index lines() const { return lines_of(order_.rows()); }
  /// Rounded up, so that what follows is aligned.
  Index spectra_bytes(Index samples, Index channels) const;
  Index scratch_bytes(Index samples) const;

  /// Allocates what the exchanges need. It belongs in an agreement.
  void reserve(const MixedArrays& arrays, std::byte* scratch, const Execution& execution) const;
  void run(const MixedArrays& arrays, std::byte* scratch, const Execution& execution) const;

 private:
  class Pass;

  Index staged_bytes() const;

  std::shared_ptr<Backend> backend_;
  DegreeMajorOrder order_;
  ChannelDivision division_;
  Group sharers_;
  DType dtype_;
  /// The weight goes through in blocks of this many degrees, which are whole bands.
  Index block_degrees_;
  mutable std::vector<BatchedProduct> products_;  ///< Of one block. It is kept, so that a pass allocates nothing.
};

/// Whether BLAS can take an array's matrices where they lie.
bool suits_blas(const ConstView& view);

}  // namespace tesseral
