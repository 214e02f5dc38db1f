#pragma once

#include <string>
#include <utility>

#include "interface.hpp"
#include "tesseral/transform.hpp"

// XLA's way into the transforms. A call has one array in and one out, and the attributes `plan` and `operation`. The
// two components of a wind are the last of the leading dimensions.

namespace tesseral::xla {

/// How to make a plan's transform on any device.
struct Recipe {
  Grid grid;
  Spectrum spectrum;
  TransformOptions options;
  bool has_winds = false;
  /// Whether scalars' grids are [lon, lat], and their spectra are real [2 m + part, l].
  bool is_transposed = false;
};

/// A compiled function may outlive all else, so a recipe is kept for good. Its transforms are not.
/// Returns the shapes of one field on the grid and in spectral space, before any transposition.
std::pair<Shape, Shape> add_recipe(const std::string& plan, const Recipe& recipe);
/// The bytes that a call on the CPU needs as its second result.
Index workspace_bytes(const std::string& plan, Index fields);

Fault* run_on_cpu(CallFrame* frame) noexcept;
/// Its workspace comes from XLA's allocator.
Fault* run_on_gpu(CallFrame* frame) noexcept;

}  // namespace tesseral::xla
