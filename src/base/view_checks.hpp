#pragma once

#include "tesseral/view.hpp"

namespace tesseral {

/// One of the caller's arrays, with the name that errors give it.
struct Argument {
  const char* name;
  ConstView view;
};

/// The same for one that is written.
struct Output {
  operator Argument() const { return {name, view}; }

  const char* name;
  View view;
};

/// A dimension number from 0, given one that may count from the end.
int resolve_dim(int dim, int ndim);

/// Refuses a view that cannot describe memory: bad extents or strides, or a null or misaligned pointer.
void check_view(const char* argument, const ConstView& view);
void check_dtype(const char* argument, const ConstView& view, DType expected);
/// Refuses anything but f32 and f64.
void check_real(const char* argument, DType dtype);
void check_shape(const char* argument, const ConstView& view, const Shape& expected);
/// Returns the leading dimensions of a view whose last ones must be `trailing`.
Shape check_trailing_shape(const char* argument, const ConstView& view, const Shape& trailing);

/// Refuses an output in which two indices name one element.
void check_writable(const char* argument, const ConstView& output);
/// Refuses an output that shares a byte with another argument. Interleaved views pass.
void check_disjoint(const char* argument, const ConstView& output, const char* other_argument, const ConstView& other);

bool is_row_major_without_gaps(const ConstView& view);
/// Whether both name the same elements in the same order.
bool same_elements(const ConstView& a, const ConstView& b);

}  // namespace tesseral
