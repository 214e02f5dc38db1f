#include "files/slice_arrays.hpp"

#include "arrays.hpp"

namespace tesseral::cli {

SliceArrays::SliceArrays(const Job& job, const Transform& sht, Layout::Space space, Index capacity)
    : job_(job),
      mesh_(sht.mesh()),
      layout_(space == Layout::Space::grid ? sht.grid_layout() : sht.coefficient_layout()),
      dtype_(space == Layout::Space::grid ? sht.dtype() : complex_of(sht.dtype())),
      capacity_(capacity),
      make_block_([&sht, space, capacity] {
        return space == Layout::Space::grid ? sht.make_grid({capacity}) : sht.make_coefficients({capacity});
      }) {}

View SliceArrays::whole(std::size_t array, Index count) {
  return wholes_.try_emplace(array, Shape{capacity_}.concat(layout_.global_shape()), dtype_)
      .first->second.view()
      .slice(0, 0, count);
}

View SliceArrays::block(std::size_t array, Index count) {
  if (!blocks_.contains(array)) job_.together([&] { blocks_[array] = make_block_(); });
  return blocks_[array].view().slice(0, 0, count);
}

void SliceArrays::spread(const View& whole_on_root, const View& block) const {
  distribute(mesh_, layout_, whole_on_root, block);
}

void SliceArrays::gather(const View& block, const View& whole_on_root) const {
  if (mesh_.group().device().is_cpu()) {
    tesseral::gather(mesh_, layout_, block, whole_on_root);
  } else {
    const Tensor collected = collect(mesh_, layout_, block);
    job_.on_root([&] { copy(collected, whole_on_root); });
  }
}

}  // namespace tesseral::cli
