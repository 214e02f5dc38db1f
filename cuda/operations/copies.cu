// Copies, sums and fills of views with any strides.

#include "base/strided.hpp"
#include "kernel/launch.cuh"
#include "operations/operations.hpp"
#include "tesseral/detail/dispatch.hpp"

namespace tesseral::cuda {
namespace {

enum class Update { copy, zero, add, scale };

/// A complex number of a view, which is only aligned as its parts are.
template <class T>
struct LoosePair {
  static constexpr int size = 2;

  T at[2];
};

template <Update What, class Source, class Target, class Factor>
TESSERAL_DEVICE Target updated(const Source& from, Target to, Factor factor) {
  using T = std::remove_reference_t<decltype(to.at[0])>;
  TESSERAL_UNROLL()
  for (int i = 0; i < Target::size; ++i) {
    if constexpr (What == Update::copy) to.at[i] = static_cast<T>(from.at[i]);
    if constexpr (What == Update::add) to.at[i] = static_cast<T>(to.at[i] + from.at[i]);
    if constexpr (What == Update::scale) to.at[i] = static_cast<T>(from.at[i] * factor);
  }
  return to;
}

/// Items are numbered along the target's memory. Each is a number, a LoosePair or a Pack.
template <Update What, class Source, class Target, class Factor>
struct UpdateItems {
  static constexpr int most_threads = 256;
  static constexpr int resident_blocks = 4;
  static constexpr int each = What == Update::add && sizeof(Target) == 16 ? 2 : 4;

  TESSERAL_DEVICE void operator()() const {
    const Index first = Index{block_index().x} * each * most_threads + thread_index();
    Source given[each] = {};
    Target earlier[each] = {};
    TESSERAL_UNROLL()
    for (int i = 0; i < each && first + Index{i} * most_threads < items; ++i) {
      if constexpr (What != Update::zero) given[i] = load(source + out_of(first + Index{i} * most_threads));
      if constexpr (What == Update::add) earlier[i] = load(target + into(first + Index{i} * most_threads));
    }
    TESSERAL_UNROLL()
    for (int i = 0; i < each && first + Index{i} * most_threads < items; ++i)
      store(target + into(first + Index{i} * most_threads), updated<What>(given[i], earlier[i], factor));
  }

  const Source* source;
  Target* target;
  Indexer out_of;
  Indexer into;
  Index items;
  Factor factor;
};

/// One side of a transposing copy. The target runs along x, and the source along y.
struct TransposedSide {
  TESSERAL_DEVICE Index operator()(Index x, Index y, Index z) const { return x * x_stride + y * y_stride + others(z); }

  Index x_stride;
  Index y_stride;
  Indexer others{};
};

/// A block turns one tile in shared memory, so that its warps run along both arrays.
template <Update What, class Source, class Target>
struct TransposeItems {
  static constexpr int most_threads = 256;
  static constexpr int resident_blocks = 4;
  static constexpr int rows = most_threads / warp_lanes;
  /// Even a narrow float has a bank to itself.
  struct alignas(std::max<std::size_t>(4, sizeof(Source))) Held {
    Source item;
  };
  static constexpr int shared_bytes = warp_lanes * (warp_lanes + 1) * int{sizeof(Held)};

  TESSERAL_DEVICE void operator()() const {
    const unsigned block = block_index().x;
    const Index first_x = Index{block % x_tiles} * warp_lanes;
    const Index first_y = Index{block / x_tiles % y_tiles} * warp_lanes;
    const Source* const from = source + out_of(first_x, first_y, block / x_tiles / y_tiles);
    Target* const to = target + into(first_x, first_y, block / x_tiles / y_tiles);
    const int lane = thread_index() % warp_lanes;
    const auto place = [](int x, int y) { return (x * (warp_lanes + 1) + y) * int{sizeof(Held)}; };
    TESSERAL_UNROLL()
    for (int done = 0; done < warp_lanes; done += rows) {
      const int x = done + thread_index() / warp_lanes;
      if (first_x + x < x_count && first_y + lane < y_count)
        store_shared(place(x, lane), Held{load(from + x * out_of.x_stride + lane * out_of.y_stride)});
    }
    sync_block();
    TESSERAL_UNROLL()
    for (int done = 0; done < warp_lanes; done += rows) {
      const int y = done + thread_index() / warp_lanes;
      if (first_x + lane >= x_count || first_y + y >= y_count) break;
      Target* const item = to + lane * into.x_stride + y * into.y_stride;
      store(item,
            updated<What>(load_shared<Held>(place(lane, y)).item, What == Update::add ? load(item) : Target{}, 0));
    }
  }

  const Source* source;
  Target* target;
  TransposedSide out_of;
  TransposedSide into;
  Index x_count;
  Index y_count;
  unsigned x_tiles;
  unsigned y_tiles;
};

/// The two views of an update. In `dims`, the target's strides come first.
struct UpdatedViews {
  /// Whether both can be read as packs of so many elements.
  bool have_packs(Index size, std::size_t source_bytes, std::size_t target_bytes) const {
    bool fits = dims[0].stride == std::array<Index, 2>{1, 1} && dims[0].count % size == 0 &&
                reinterpret_cast<std::uintptr_t>(source) % source_bytes == 0 &&
                reinterpret_cast<std::uintptr_t>(target) % target_bytes == 0;
    for (const SharedDim<2>& dim : dims.subspan(1))
      fits = fits && dim.stride[0] % size == 0 && dim.stride[1] % size == 0;
    return fits;
  }

  const void* source;
  void* target;
  std::span<const SharedDim<2>> dims;
};

template <Update What, class Source, class Target, class Factor>
void update_items(const UpdatedViews& views, Index item_elements, Factor factor, Stream stream) {
  using Kernel = UpdateItems<What, Source, Target, Factor>;
  Kernel kernel{static_cast<const Source*>(views.source), static_cast<Target*>(views.target), {}, {}, 1, factor};
  for (const SharedDim<2>& dim : views.dims) {
    const bool is_first = &dim == views.dims.data();
    const Index count = dim.count / (is_first ? item_elements : 1);
    kernel.into.add_slower(count, dim.stride[0] / (is_first ? 1 : item_elements));
    kernel.out_of.add_slower(count, dim.stride[1] / (is_first ? 1 : item_elements));
    kernel.items *= count;
  }
  const auto blocks = static_cast<unsigned>(ceil_div(kernel.items, Index{Kernel::each} * Kernel::most_threads));
  launch(stream, {blocks, Kernel::most_threads}, kernel);
}

template <Update What, class Source, class Target>
void transpose_items(const UpdatedViews& views, const SharedDim<2>& y, Stream stream) {
  using Kernel = TransposeItems<What, Source, Target>;
  const SharedDim<2>& x = views.dims[0];
  Kernel kernel{static_cast<const Source*>(views.source),
                static_cast<Target*>(views.target),
                {x.stride[1], y.stride[1]},
                {x.stride[0], y.stride[0]},
                x.count,
                y.count,
                static_cast<unsigned>(ceil_div(x.count, warp_lanes)),
                static_cast<unsigned>(ceil_div(y.count, warp_lanes))};
  unsigned blocks = kernel.x_tiles * kernel.y_tiles;
  for (const SharedDim<2>& dim : views.dims.subspan(1)) {
    if (&dim == &y) continue;
    kernel.into.others.add_slower(dim.count, dim.stride[0]);
    kernel.out_of.others.add_slower(dim.count, dim.stride[1]);
    blocks *= static_cast<unsigned>(dim.count);
  }
  launch(stream, {blocks, Kernel::most_threads, Kernel::shared_bytes}, kernel);
}

/// An element is `Parts` numbers.
template <Update What, class From, class T, int Parts>
void update_as(const UpdatedViews& views, Index factor, Stream stream) {
  constexpr int pack = 16 / std::max(sizeof(From), sizeof(T));
  const auto typed_factor = static_cast<Accumulation<T>>(factor);
  if (views.have_packs(pack / Parts, pack * sizeof(From), pack * sizeof(T)))
    return update_items<What, Pack<From, pack>, Pack<T, pack>>(views, pack / Parts, typed_factor, stream);
  using Source = std::conditional_t<Parts == 1, Pack<From, 1>, LoosePair<From>>;
  using Target = std::conditional_t<Parts == 1, Pack<T, 1>, LoosePair<T>>;
  if constexpr (What == Update::copy || What == Update::add) {
    // With a shorter side, most of a tile's threads would idle, and the caches join the pieces anyway.
    constexpr Index shortest_side = 8;
    const auto y = std::ranges::find(views.dims, 1, [](const SharedDim<2>& dim) { return dim.stride[1]; });
    if (y != views.dims.begin() && y != views.dims.end() && std::min(y->count, views.dims[0].count) >= shortest_side)
      return transpose_items<What, Source, Target>(views, *y, stream);
  }
  update_items<What, Source, Target>(views, 1, typed_factor, stream);
}

template <Update What>
void update(const ConstView& source, const View& target, Index factor, Stream stream) {
  if (target.shape().elements() == 0) return;
  const MergedDims<2> merged({&target, &source});
  const UpdatedViews views{source.data(), target.data(), std::span(merged.dims).first(merged.used)};
  const DType dtype = target.dtype();
  if constexpr (What == Update::copy) {
    if (source.dtype() != dtype && dtype == DType::f32) {
      return with_one_of<Float16, BFloat16>(source.dtype(),
                                            [&]<class T>(T) { update_as<What, T, float, 1>(views, factor, stream); });
    }
    if (source.dtype() != dtype) {
      return with_one_of<Float16, BFloat16>(dtype,
                                            [&]<class T>(T) { update_as<What, float, T, 1>(views, factor, stream); });
    }
  }
  if (real_of(dtype) == dtype)
    return with_real_type(dtype, [&]<class T>(T) { update_as<What, T, T, 1>(views, factor, stream); });
  with_precision(real_of(dtype), [&]<class T>(T) { update_as<What, T, T, 2>(views, factor, stream); });
}

template <class T, int Size>
struct SumRows {
  TESSERAL_DEVICE void operator()(Index x, Index /*y*/, Index /*z*/) const {
    Accumulation<T> sums[Size] = {};
    TESSERAL_UNROLL(4)
    for (int term = 0; term < terms; ++term) {
      const int row = first + term < terms ? first + term : first + term - terms;
      const Pack<T, Size> given = load(rows + row * stride + x);
      TESSERAL_UNROLL()
      for (int i = 0; i < Size; ++i) sums[i] = term == 0 ? Accumulation<T>(given[i]) : sums[i] + given[i];
    }
    Pack<T, Size> result;
    TESSERAL_UNROLL()
    for (int i = 0; i < Size; ++i) result[i] = static_cast<T>(sums[i]);
    store(total + x, result);
  }

  const Pack<T, Size>* rows;
  Pack<T, Size>* total;
  Index stride;
  int terms;
  int first;
};

}  // namespace

void copy(const ConstView& source, const View& target, Stream stream) {
  update<Update::copy>(source, target, 0, stream);
}
void zero(const View& target, Stream stream) { update<Update::zero>(target, target, 0, stream); }
void add(const ConstView& source, const View& target, Stream stream) { update<Update::add>(source, target, 0, stream); }
void scale(const View& target, Index factor, Stream stream) { update<Update::scale>(target, target, factor, stream); }

void sum_rows(const ConstView& rows, Index first, const View& total, Stream stream) {
  const Index parts = size_of(total.dtype()) / size_of(real_of(total.dtype()));
  const Index count = parts * total.shape()[0];
  const Index stride = parts * rows.strides()[0];
  const Index terms = rows.shape()[0];
  const auto run = [&]<class T, int Size>(Pack<T, Size>) {
    for_each_index(
        stream, {count / Size}, Warp::row,
        SumRows<T, Size>{static_cast<const Pack<T, Size>*>(rows.data()), static_cast<Pack<T, Size>*>(total.data()),
                         stride / Size, static_cast<int>(terms), static_cast<int>(first % terms)});
  };
  with_real_type(total.dtype(), [&]<class T>(T) {
    const bool has_packs = is_aligned<Pack<T>>(rows.data()) && is_aligned<Pack<T>>(total.data()) &&
                           count % Pack<T>::size == 0 && stride % Pack<T>::size == 0;
    if (has_packs) return run(Pack<T>{});
    run(Pack<T, 1>{});
  });
}

}  // namespace tesseral::cuda
