#pragma once

#include "tesseral/spectral_convolution.hpp"

// A convolution's stages one at a time, so that PyTorch can differentiate each to any order. Spectra are arrays like
// the saved one, with the channels of x or of y. All are collective, except that a product which needs no other rank
// fails on its own.

namespace tesseral::detail {

/// Analysis and its adjoint are those of the input's transform, and the other two those of the output's.
enum class ConvolutionTransform { analysis = 0, adjoint_analysis = 1, synthesis = 2, adjoint_synthesis = 3 };

/// The first extent of the spectra, if the convolution were on this kind of device.
TESSERAL_API Index spectra_lines(const SpectralConvolution& convolution, Device device);

TESSERAL_API void transform_spectra(const SpectralConvolution& convolution, ConvolutionTransform which,
                                    const ConstView& input, const View& output, const Execution& execution);

TESSERAL_API void mix_spectra(const SpectralConvolution& convolution, const ConstView& input, const ConstView& weight,
                              const View& output, const Execution& execution);

/// Without `sums`, the weight's gradient is this rank's term.
TESSERAL_API void mix_spectra_backward(const SpectralConvolution& convolution, const ConstView& input,
                                       const ConstView& weight, const ConstView& output_gradient,
                                       const View& weight_gradient, const View& input_gradient, bool sums,
                                       const Execution& execution);

}  // namespace tesseral::detail
