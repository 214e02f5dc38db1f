#include "cpu/elementwise.hpp"

#include "backend/field_array.hpp"
#include "base/arithmetic.hpp"
#include "cpu/rows.hpp"
#include "tesseral/detail/dispatch.hpp"

namespace tesseral::cpu {
namespace {

/// Calls `body` with a value of the type of `dtype`, and one of its parts' type.
template <class Body>
void with_number_type(DType dtype, const Body& body) {
  if (real_of(dtype) == dtype) return with_real_type(dtype, [&](auto real) { body(real, real); });
  with_precision(real_of(dtype), [&]<class T>(T part) { body(std::complex<T>(), part); });
}

/// Calls `body` with as many bytes as an element has. A complex view is only aligned as its parts are.
template <class Body>
void with_element_bytes(DType dtype, const Body& body) {
  with_number_type(dtype, [&]<class T>(T, auto) { body(std::array<std::byte, sizeof(T)>{}); });
}

/// Sets each element of the target to `change(it, the source's)`.
template <class To, class From, class Change>
void update_elements(int threads, const ConstView& source, const View& target, const Change& change) {
  for_each_row<2>(threads, {&target, &source}, [&](const Row<2> row) {
    const From* from = static_cast<const From*>(source.data()) + row.offset[1];
    To* to = static_cast<To*>(target.data()) + row.offset[0];
    if (row.stride[0] == 1 && row.stride[1] == 1) {
      for (Index i = 0; i < row.count; ++i) to[i] = static_cast<To>(change(to[i], from[i]));
      return;
    }
    for (Index i = 0; i < row.count; ++i)
      to[i * row.stride[0]] = static_cast<To>(change(to[i * row.stride[0]], from[i * row.stride[1]]));
  });
}

/// Where each layer of a copy starts in the target and in the source: all dimensions but the first and two others.
std::array<Indexer, 2> layers_of(const MergedDims<2>& merged, int one, int other) {
  std::array<Indexer, 2> layers;
  for (int dim = 1; dim < merged.used; ++dim) {
    for (const int i : {0, 1})
      layers[i].add_slower(dim == one || dim == other ? 1 : merged.dims[dim].count, merged.dims[dim].stride[i]);
  }
  return layers;
}

/// Between a model's blocked array and whole fields, a row's neighbours in the two views differ. This follows a few
/// rows of the source at once, and writes past the caches. False if the views are not like that, or are small.
bool stream_crossing_rows(int threads, const Kernels& kernels, const ConstView& source, const View& target,
                          const MergedDims<2>& merged) {
  constexpr Index together = 8;
  const Index size = size_of(target.dtype());
  const auto& [run, rows, across] = std::tie(merged.dims[0], merged.dims[1], merged.dims[2]);
  const auto is_aligned = [&](const SharedDim<2>& dim) { return dim.stride[0] * size % 16 == 0; };
  if (merged.used < 3 || target.shape().elements() * size < streaming_bytes / 3 || size < 4 || run.stride[0] != 1 ||
      run.stride[1] != 1 || rows.stride[0] != run.count || std::abs(across.stride[1]) >= std::abs(rows.stride[1]) ||
      reinterpret_cast<std::uintptr_t>(target.data()) % 16 != 0 ||
      !std::all_of(merged.dims.begin() + 1, merged.dims.end(), is_aligned))
    return false;
  const std::array<Indexer, 2> others = layers_of(merged, 1, 2);
  const Index bands = ceil_div(rows.count, together);
  const Index sheets = target.shape().elements() / (run.count * rows.count * across.count);
  parallel_for(threads, sheets * bands, 4, [&](Index index, int) {
    const Index first = index % bands * together;
    const auto offset = [&](int i) { return (others[i](index / bands) + first * rows.stride[i]) * size; };
    kernels.stream_layers({static_cast<const std::byte*>(source.data()) + offset(1),
                           static_cast<std::byte*>(target.data()) + offset(0), run.count * size,
                           std::min(together, rows.count - first), rows.stride[1] * size, across.count,
                           across.stride[1] * size, across.stride[0] * size});
  });
  return true;
}

/// For views whose fastest dimensions differ. In `dims`, the target's comes first, and the source's is number `across`.
template <class Word>
void copy_by_tiles(int threads, const RealKernels<Word>& kernels, const ConstView& source, const View& target,
                   const MergedDims<2>& merged, int across) {
  constexpr Index tile_words = 1024;
  constexpr Index side = 32;
  const SharedDim<2>& columns = merged.dims[0];
  const SharedDim<2>& rows = merged.dims[across];
  const Index height = std::min(rows.count, tile_words / std::min(columns.count, side));
  const Index width = std::min(columns.count, tile_words / height);
  const Index column_tiles = ceil_div(columns.count, width);
  const Index row_tiles = ceil_div(rows.count, height);
  const std::array<Indexer, 2> others = layers_of(merged, across, across);
  const Index layers = target.shape().elements() / (rows.count * columns.count);
  const auto ahead = [&](int i) { return column_tiles > 1 ? width * columns.stride[i] : height * rows.stride[i]; };
  parallel_for(threads, layers * row_tiles * column_tiles, 32, [&](Index index, int) {
    const Index column = index % column_tiles * width;
    const Index row = index / column_tiles % row_tiles * height;
    const auto offset = [&](int i) {
      return others[i](index / column_tiles / row_tiles) + row * rows.stride[i] + column * columns.stride[i];
    };
    kernels.transpose({static_cast<const Word*>(source.data()) + offset(1), columns.stride[1],
                       static_cast<Word*>(target.data()) + offset(0), rows.stride[0],
                       std::min(height, rows.count - row), std::min(width, columns.count - column), ahead(1),
                       ahead(0)});
  });
}

}  // namespace

void copy(int threads, const Kernels& kernels, const ConstView& source, const View& target) {
  if (target.shape().elements() == 0) return;
  const MergedDims<2> merged({&target, &source});
  for (int across = 1; across < merged.used && merged.dims[0].stride[0] == 1; ++across) {
    if (merged.dims[across].stride[1] != 1) continue;
    if (size_of(target.dtype()) == 4) return copy_by_tiles(threads, kernels.f32, source, target, merged, across);
    if (size_of(target.dtype()) == 8) return copy_by_tiles(threads, kernels.f64, source, target, merged, across);
  }
  if (stream_crossing_rows(threads, kernels, source, target, merged)) return;
  with_element_bytes(target.dtype(), [&]<class T>(T) {
    for_each_row<2>(threads, {&target, &source}, [&](const Row<2>& row) {
      copy_row(static_cast<const T*>(source.data()) + row.offset[1], row.stride[1],
               static_cast<T*>(target.data()) + row.offset[0], row.stride[0], row.count);
    });
  });
}

void convert(int threads, const Kernels& kernels, const ConstView& source, const View& target) {
  const bool widens = target.dtype() == DType::f32;
  with_one_of<Float16, BFloat16>(widens ? source.dtype() : target.dtype(), [&]<class T>(T) {
    const auto run = [&]<class From, class To>(void (*move_row)(const From*, Index, To*)) {
      for_each_row<2>(threads, {&target, &source}, [&](const Row<2> row) {
        const From* from = static_cast<const From*>(source.data()) + row.offset[1];
        To* to = static_cast<To*>(target.data()) + row.offset[0];
        if (row.stride[0] == 1 && row.stride[1] == 1) return move_row(from, row.count, to);
        for (Index i = 0; i < row.count; ++i) to[i * row.stride[0]] = static_cast<To>(from[i * row.stride[1]]);
      });
    };
    if (widens) return run(kernels.of_layers<T>().widen);
    run(kernels.of_layers<T>().narrow);
  });
}

void zero(int threads, const View& target) {
  with_element_bytes(target.dtype(), [&]<class T>(T) {
    for_each_row<1>(threads, {&target}, [&](const Row<1>& row) {
      zero_row(static_cast<T*>(target.data()) + row.offset[0], row.stride[0], row.count);
    });
  });
}

void add(int threads, const ConstView& source, const View& target) {
  with_number_type(target.dtype(),
                   [&]<class T>(T, auto) { update_elements<T, T>(threads, source, target, std::plus<>()); });
}

void sum_rows(int threads, const ConstView& rows, Index first, const View& total) {
  constexpr Index piece = 1024;
  const Index parts = size_of(total.dtype()) / size_of(real_of(total.dtype()));
  const Index terms = rows.shape()[0];
  const Index reals = parts * total.shape()[0];
  with_real_type(total.dtype(), [&]<class T>(T) {
    parallel_for(threads, ceil_div(reals, piece), 64, [&](Index index, int) {
      const Index count = std::min(piece, reals - index * piece);
      const auto row = [&](Index term) {
        return static_cast<const T*>(rows.data()) + (first + term) % terms * parts * rows.strides()[0] + index * piece;
      };
      std::array<Accumulation<T>, piece> sums;
      std::copy_n(row(0), count, sums.begin());
      for (Index term = 1; term < terms; ++term)
        std::transform(sums.begin(), sums.begin() + count, row(term), sums.begin(), std::plus<>());
      std::transform(sums.begin(), sums.begin() + count, static_cast<T*>(total.data()) + index * piece,
                     [](Accumulation<T> sum) { return static_cast<T>(sum); });
    });
  });
}

void scale(int threads, const View& target, Index factor) {
  with_number_type(target.dtype(), [&]<class T, class Real>(T, Real) {
    const auto times = static_cast<Accumulation<Real>>(factor);
    update_elements<T, T>(threads, target, target, [times](T value, T) { return value * times; });
  });
}

}  // namespace tesseral::cpu
