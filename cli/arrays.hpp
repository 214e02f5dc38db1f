#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "tesseral/detail/dispatch.hpp"
#include "tesseral/tesseral.hpp"

// The real numbers of tensors, with a complex element counting as two. All of it goes through the host.

namespace tesseral::cli {

/// Calls `visit` with the real numbers of a row-major host array, as a span of float or of double.
template <class Visit>
void with_reals(const View& array, const Visit& visit) {
  const auto bytes = static_cast<std::size_t>(array.shape().elements() * size_of(array.dtype()));
  with_precision(real_of(array.dtype()),
                 [&]<class T>(T) { visit(std::span(static_cast<T*>(array.data()), bytes / sizeof(T))); });
}

Index count_reals(const Tensor& tensor);
std::vector<double> reals_of(const ConstView& view);
double dot(const ConstView& a, const ConstView& b);
double median(std::vector<double> values);
/// Rounds `values` into a row-major host tensor, from its real number `first` on.
void assign_reals(Tensor& tensor, Index first, std::span<const double> values);

/// Uniform noise in (-1, 1), the same for the same seed.
Tensor random_tensor(const Shape& shape, DType dtype, std::uint64_t seed, Device device = {});

/// This rank's block of whole fields that rank 0 holds on the host. Collective.
void distribute(const Mesh& mesh, const Layout& layout, const ConstView& whole, const View& block);
/// The reverse. Only rank 0 gets an array. Divided levels need the `leading` dimensions of the whole.
Tensor collect(const Mesh& mesh, const Layout& layout, const ConstView& block,
               const std::optional<Shape>& leading = {});

}  // namespace tesseral::cli
