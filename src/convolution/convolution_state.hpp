#pragma once

#include "convolution/channel_mixer.hpp"
#include "transform/transform_state.hpp"

namespace tesseral {

/// One end of a convolution: a transform, and how its coefficients reach the spectra.
struct ConvolutionEnd {
  std::shared_ptr<Transform::State> transform;
  Memory places;
  Index channels = 0;  ///< On this rank.
};

struct SpectralConvolution::State {
  const Group& sphere() const { return from.transform->mesh.group(); }
  Backend& backend() const { return *state_of(sphere()).backend; }
  void check_weight(const char* argument, const ConstView& weight) const;

  Group group;
  ConvolutionEnd from;
  ConvolutionEnd to;
  ChannelMixer mixer;
  Index identity = 0;  ///< A hash of the constructor's arguments.
};

}  // namespace tesseral
