#include "base/view_checks.hpp"

#include <cstdint>

#include "base/arithmetic.hpp"
#include "base/enum_names.hpp"
#include "base/overlap.hpp"

namespace tesseral {
namespace {

// Far beyond any address space, and low enough that sums of offsets cannot overflow.
constexpr double max_span_bytes = 0x1p58;

Index alignment_of(DType dtype) { return size_of(real_of(dtype)); }

}  // namespace

int resolve_dim(int dim, int ndim) {
  check_between("dim", dim, -ndim, ndim - 1);
  return dim < 0 ? dim + ndim : dim;
}

void check_view(const char* argument, const ConstView& view) {
  check_enum(argument, view.dtype());
  if (view.strides().size() != view.ndim()) {
    fail(Status::invalid_argument, argument, " has shape ", view.shape(), " and strides ", view.strides(),
         "; it needs one stride for each dimension");
  }
  double span = 1;
  double elements = 1;
  for (int dim = 0; dim < view.ndim(); ++dim) {
    const auto extent = static_cast<double>(view.shape()[dim]);
    if (extent < 0)
      fail(Status::invalid_argument, argument, " has shape ", view.shape(), "; extents must not be negative");
    elements *= std::max(extent, 1.0);
    if (extent > 1) span += (extent - 1) * std::abs(static_cast<double>(view.strides()[dim]));
  }
  if (std::max(span, elements) * static_cast<double>(size_of(view.dtype())) > max_span_bytes) {
    fail(Status::limit_exceeded, argument, " has shape ", view.shape(), " and strides ", view.strides(),
         "; it must span less than 2^58 bytes");
  }
  if (view.shape().elements() == 0) return;
  if (view.data() == nullptr) {
    fail(Status::invalid_argument, argument, " has a null pointer; only a view without elements may");
  }
  if (reinterpret_cast<std::uintptr_t>(view.data()) % alignment_of(view.dtype()) != 0) {
    fail(Status::invalid_argument, argument, " has a misaligned pointer; ", view.dtype(), " needs a multiple of ",
         alignment_of(view.dtype()), " bytes");
  }
}

void check_dtype(const char* argument, const ConstView& view, DType expected) {
  if (view.dtype() != expected)
    fail(Status::dtype_mismatch, argument, " has dtype ", view.dtype(), "; it must be ", expected);
}

void check_real(const char* argument, DType dtype) {
  if (dtype != DType::f32 && dtype != DType::f64) {
    fail(Status::dtype_mismatch, argument, " is ", dtype, "; it must be f32 or f64");
  }
}

void check_shape(const char* argument, const ConstView& view, const Shape& expected) {
  if (view.shape() != expected)
    fail(Status::shape_mismatch, argument, " has shape ", view.shape(), "; it must be ", expected);
}

Shape check_trailing_shape(const char* argument, const ConstView& view, const Shape& trailing) {
  const int leading = view.ndim() - trailing.size();
  if (leading < 0 || !std::equal(trailing.begin(), trailing.end(), view.shape().begin() + leading)) {
    fail(Status::shape_mismatch, argument, " has shape ", view.shape(), "; it must end in ", trailing);
  }
  return view.shape().first(leading);
}

void check_writable(const char* argument, const ConstView& output) {
  if (may_repeat_elements(output)) {
    fail(Status::overlap, argument, " has shape ", output.shape(), " and strides ", output.strides(),
         ", which repeat elements; each element of an output needs its own address");
  }
}

void check_disjoint(const char* argument, const ConstView& output, const char* other_argument, const ConstView& other) {
  if (output.present() && other.present() && may_overlap(output, other)) {
    fail(Status::overlap, argument, " shares memory with ", other_argument, "; an output needs elements of its own");
  }
}

bool is_row_major_without_gaps(const ConstView& view) {
  Index stride = 1;
  for (int dim = view.ndim() - 1; dim >= 0; stride *= view.shape()[dim--]) {
    if (view.shape()[dim] > 1 && view.strides()[dim] != stride) return false;
  }
  return true;
}

bool same_elements(const ConstView& a, const ConstView& b) {
  if (a.data() != b.data() || a.dtype() != b.dtype() || a.shape() != b.shape()) return false;
  for (int dim = 0; dim < a.ndim(); ++dim) {
    if (a.shape()[dim] > 1 && a.strides()[dim] != b.strides()[dim]) return false;
  }
  return true;
}

}  // namespace tesseral
