#pragma once

#include <cstdlib>

#include "base/arithmetic.hpp"
#include "tesseral/export.h"
#include "tesseral/view.hpp"

// The caller's arrays, as the kernels of both back ends address them.

namespace tesseral {

/// Maps a row-major number over some dimensions to an offset.
struct Indexer {
  Indexer() = default;
  /// Over all but the last `trailing` dimensions of a view.
  Indexer(const ConstView& view, int trailing) {
    for (int dim = view.ndim() - 1 - trailing; dim >= 0; --dim) add_slower(view.shape()[dim], view.strides()[dim]);
  }

  void add_slower(Index extent, Index stride) {
    if (extent == 1) return;
    if (used > 0 && stride == strides[used - 1] * extents[used - 1]) {
      extents[used - 1] *= extent;
    } else {
      extents[used] = extent;
      strides[used++] = stride;
    }
  }

  // The usual case of one dimension takes no division.
  TESSERAL_ANYWHERE Index operator()(Index number) const {
    Index offset = 0;
    for (int dim = 0; dim + 1 < used; ++dim) {
      offset += number % extents[dim] * strides[dim];
      number /= extents[dim];
    }
    return used == 0 ? 0 : offset + number * strides[used - 1];
  }

  Index extents[Shape::max_size] = {};
  Index strides[Shape::max_size] = {};
  int used = 0;
};

/// One row of one field. Its data is null if the view is absent.
template <class T>
struct StridedRow {
  TESSERAL_ANYWHERE T& operator[](Index column) const { return data[column * stride]; }

  T* data;
  Index stride;
};

/// One view as [field][row][column]. A field of one dimension is one row.
template <class T>
struct FieldArray {
  FieldArray() = default;
  FieldArray(const ConstView& view, int field_dims) {
    if (!view.present()) return;
    data = static_cast<T*>(const_cast<void*>(view.data()));
    fields = {view, field_dims};
    row_stride = field_dims == 2 ? view.strides()[-2] : 0;
    column_stride = view.strides()[-1];
  }

  TESSERAL_ANYWHERE StridedRow<T> operator()(Index field, Index row) const {
    return {data + fields(field) + row * row_stride, column_stride};
  }

  T* data = nullptr;
  Indexer fields;
  Index row_stride = 0;
  Index column_stride = 0;
};

/// The dimensions of an array of spectra that follow its coefficients: the level of a real one, if it has levels.
inline int trailing_levels(const ConstView& spectra, int field_dims) {
  return real_of(spectra.dtype()) == spectra.dtype() && spectra.ndim() > field_dims ? 1 : 0;
}

/// The leading dimensions of the fields whose spectra an array holds. It has the field's dimensions.
inline Shape leading_of_spectra(const ConstView& spectra, int field_dims) {
  const int levels = trailing_levels(spectra, field_dims);
  const Shape before = spectra.shape().first(spectra.ndim() - levels - field_dims);
  return levels == 1 ? before.concat({spectra.shape()[-1]}) : before;
}

/// The shape of such an array, of a complex `dtype` or a real one. Each coefficient is then two numbers.
inline Shape shape_of_spectra(DType dtype, const Shape& leading, Shape block) {
  if (real_of(dtype) != dtype) return leading.concat(block);
  block[-1] *= 2;
  if (leading.size() == 0) return block;
  return leading.first(leading.size() - 1).concat(block).concat({leading[-1]});
}

/// Where the coefficients of an array of spectra lie, in real numbers. It is complex, or real with the level last. Rows
/// are degrees and columns orders, and a packed field is one row.
struct SpectraStrides {
  SpectraStrides() = default;
  SpectraStrides(const ConstView& view, int field_dims) {
    const int levels = trailing_levels(view, field_dims);
    const Index reals = size_of(view.dtype()) / size_of(real_of(view.dtype()));
    is_rectangular = field_dims == 2;
    row = field_dims == 2 ? reals * view.strides()[-2 - levels] : 0;
    column = 2 * view.strides()[-1 - levels];
    imaginary = reals == 2 ? 1 : column / 2;
    if (levels == 1) fields.add_slower(view.shape()[-1], view.strides()[-1]);
    for (int dim = view.ndim() - levels - field_dims - 1; dim >= 0; --dim)
      fields.add_slower(view.shape()[dim], reals * view.strides()[dim]);
  }

  TESSERAL_ANYWHERE Index operator()(Index field, Index in_row, Index in_column) const {
    return fields(field) + in_row * row + in_column * column;
  }
  /// Whether neighbouring fields are nearer in memory than neighbouring coefficients.
  bool has_fields_first() const { return fields.used > 0 && std::abs(fields.strides[0]) < std::abs(column); }

  Indexer fields;
  Index row = 0;
  Index column = 0;
  Index imaginary = 0;  ///< From a real part to its imaginary part.
  bool is_rectangular = false;
};

}  // namespace tesseral
