#pragma once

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

/// A coefficient in the caller's array, which is only aligned as its parts are.
template <class T>
struct LooseComplex {
  T re;
  T im;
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

}  // namespace tesseral
