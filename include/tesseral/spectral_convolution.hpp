#pragma once

#include <memory>
#include <string_view>

#include "tesseral/linear.hpp"
#include "tesseral/real_sht.hpp"

namespace tesseral {

/// The options of a SpectralConvolution.
struct ConvolutionOptions {
  /// The channels form this many equal groups, which do not mix. With a group for each channel, the convolution is a
  /// filter by degree.
  Index groups = 1;
  /// Real weights commute with every rotation of the sphere, and complex ones with those about its axis.
  bool complex_weights = true;
};

/// Analysis, a product over the channels for each degree, and synthesis. The product is
/// b[o, l, m] = sum over i of a[i, l, m] W[l, i, o].
///
/// x is [..., channels, lat, lon] in the grid layout of the transform `from`, and y is the same in that of `to`. The
/// two may be one transform. They have the same mesh, dtype, truncation, max_order and coefficient layout. The
/// convolution shares their tables and workspace, and they need not stay alive. Copies refer to the same convolution.
///
/// The whole weight is [degrees, groups, inputs of a group, outputs of a group]. A rank holds the degrees of its
/// coefficients: a part along H in the rectangular layout, and all in the packed one, which saves two exchanges.
///
///     SpectralConvolution convolution(sht, sht, 64, 64);
///     Tensor weight = convolution.make_weight(Init::xavier_normal(1)), saved = convolution.make_saved({batch});
///     convolution.forward(x, weight, y, saved);
///     convolution.backward(saved, weight, dy, weight_gradient, dx);
class TESSERAL_API SpectralConvolution {
 public:
  /// The channels are multiples of the groups, and at most 2^20. Transforms that do not match, or whose layout is
  /// packed_by_level, give Error(invalid_argument). Collective over the transforms' mesh.
  SpectralConvolution(const RealSHT& from, const RealSHT& to, Index in_channels, Index out_channels,
                      const ConvolutionOptions& options = {});
  /// Also divides the channels of x and y over one axis of `mesh`. Its other axes are the transforms' mesh. With
  /// several groups a rank has whole ones, and with one it has the weights of its own inputs. Collective over `mesh`.
  SpectralConvolution(const Mesh& mesh, std::string_view channel_axis, const RealSHT& from, const RealSHT& to,
                      Index in_channels, Index out_channels, const ConvolutionOptions& options = {});

  // Without move operations, no convolution is ever left empty.
  SpectralConvolution(const SpectralConvolution&) = default;
  SpectralConvolution& operator=(const SpectralConvolution&) = default;
  ~SpectralConvolution() = default;

  /// All ranks that take part.
  const Group& group() const noexcept;
  /// The channels that x has on this rank.
  FeatureRun input_channels() const noexcept;
  /// The channels that y has on this rank.
  FeatureRun output_channels() const noexcept;

  /// The transforms' dtype, or with complex_weights its complex form.
  DType weight_dtype() const noexcept;
  /// [T + 1, groups, inputs of a group, outputs of a group].
  Shape whole_weight_shape() const;
  /// This rank's part of the whole weight. Its degrees end in padding where the coefficients' do.
  Block weight_block() const;
  /// Allocates and initializes this rank's part. Any mesh gives the same whole weight. Zeros serve as a gradient.
  Tensor make_weight(const Init& init = {}) const;
  /// Overwrites this rank's part with initial values. A complex weight has the variance that a real one would have.
  void initialize(const View& weight, const Init& init) const;

  /// What forward() keeps for the weight's gradient, for an x with these dimensions before its channels: the
  /// coefficients with m <= l, in an order of the library's. It has the weight's dtype, and no gaps.
  Shape saved_shape(const Shape& leading = {}) const;
  /// Zeros in the shape saved_shape().
  Tensor make_saved(const Shape& leading = {}) const;

  /// Computes y, and writes `saved` unless that is left out. x and y may be one array. Collective.
  void forward(const ConstView& x, const ConstView& weight, const View& y, const View& saved = {},
               const Execution& execution = {}) const;
  /// The gradients of the weight and of x, from the gradient `dy` of y. Pass {} for one that is not needed; only the
  /// weight's needs `saved`. It is summed over the ranks that hold the same part. Of a complex weight, it is the
  /// gradient of the real part plus i times that of the imaginary part. Collective.
  void backward(const ConstView& saved, const ConstView& weight, const ConstView& dy, const View& weight_gradient,
                const View& dx, const BackwardOptions& options = {}, const Execution& execution = {}) const;

  struct State;

 private:
  friend struct Internals;

  std::shared_ptr<State> state_;
};

}  // namespace tesseral
