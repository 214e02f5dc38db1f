// The arithmetic of backend/degree_kernels.hpp, with warps that run along the caller's arrays.

#include "kernel/launch.cuh"
#include "operations/operations.hpp"

namespace tesseral::cuda {
namespace {

template <class T>
bool has_aligned_pairs(const Spectra<T>& array) {
  const SpectraStrides& strides = array.strides;
  const bool are_even =
      strides.row % 2 == 0 && std::all_of(strides.fields.strides, strides.fields.strides + strides.fields.used,
                                          [](Index stride) { return stride % 2 == 0; });
  return strides.imaginary == 1 && are_even && is_aligned<Pair<T>>(array.data);
}

/// The index that neighbouring threads take, so that they reach neighbours in memory.
enum class Along { columns, rows, fields };

template <class T>
Along fastest_of(const Spectra<T>& array, const DegreeTable& table) {
  if (array.strides.imaginary != 1 && array.strides.has_fields_first()) return Along::fields;
  return table.rows > 1 && std::abs(array.strides.row) < std::abs(array.strides.column) ? Along::rows : Along::columns;
}

template <class T>
TESSERAL_DEVICE Coefficient<T> load_coefficient(const T* real, Index imaginary, bool is_pair) {
  if (is_pair) return same_bits<Coefficient<T>>(load(reinterpret_cast<const Pair<T>*>(real)));
  return {load(real), load(real + imaginary)};
}

/// A thread takes one entry of a few fields, of complex arrays that are aligned as pairs.
template <class T>
struct ScalePairs {
  static constexpr int each = 4;

  TESSERAL_DEVICE void operator()(Index x, Index y, Index z) const {
    const Index row = along_rows ? x : y;
    const Index column = along_rows ? y : x;
    const std::int32_t label = look_up(job.table.labels + row * job.table.columns + column);
    Coefficient<T> values[each] = {};
    if (label >= 0) {
      const double factor = look_up(job.factors + label / 2);
      TESSERAL_UNROLL()
      for (int i = 0; i < each && z * each + i < fields; ++i)
        values[i] =
            job.scaled(load_coefficient(job.input.real_part(z * each + i, row, column), 1, true), label, factor);
    }
    TESSERAL_UNROLL()
    for (int i = 0; i < each && z * each + i < fields; ++i)
      store(reinterpret_cast<Pair<T>*>(job.output.real_part(z * each + i, row, column)), same_bits<Pair<T>>(values[i]));
  }

  ScaleDegreesKernel<T> job;
  Index fields;
  bool along_rows;
};

/// A thread takes one entry of any arrays.
template <class T>
struct ScaleEntries {
  TESSERAL_DEVICE void operator()(Index x, Index y, Index z) const {
    if (along == Along::fields) return job(y, z, x);
    job(along == Along::rows ? y : x, along == Along::rows ? x : y, z);
  }

  ScaleDegreesKernel<T> job;
  Along along;
};

/// A block takes some degrees of one field, and several threads share each. The sums are of integers, so the sharing
/// changes no bit.
template <class T, bool IsCross>
struct SumDegrees {
  static constexpr int most_threads = 256;
  static constexpr int resident_blocks = IsCross ? 2 : 4;
  static constexpr int warps = most_threads / warp_lanes;
  using Words = Pack<std::uint64_t>;

  /// In a packed array, and where the degree runs fastest, neighbouring entries are of neighbouring degrees.
  TESSERAL_ANYWHERE int block_degrees() const { return lanes_take_degrees ? warp_lanes : warps; }

  TESSERAL_DEVICE void operator()() const {
    const int thread = thread_index();
    const int sharers = most_threads / block_degrees();
    const int share = lanes_take_degrees ? thread / warp_lanes : thread % warp_lanes;
    const Index field = block_index().x / degree_blocks;
    const Index degree = Index{block_index().x % degree_blocks} * block_degrees() +
                         (lanes_take_degrees ? thread % warp_lanes : thread / warp_lanes);
    const bool exists = degree < job.table.degrees;
    DegreeTotal total;
    if (exists)
      total = job.total_of(degree, field, share, sharers, [&](const T* real, Index imaginary) {
        return load_coefficient(real, imaginary, moves_pairs);
      });
    store_shared(thread * int{sizeof(Words)}, Words{{total.high, total.low}});
    sync_block();
    if (share > 0 || !exists) return;
    for (int i = 1; i < sharers; ++i) {
      const auto other = load_shared<Words>((thread + i * (lanes_take_degrees ? warp_lanes : 1)) * int{sizeof(Words)});
      total = job.joined(total, {other[0], other[1]});
    }
    job.keep(degree, field, total);
  }

  DegreeProductsKernel<T, IsCross> job;
  bool lanes_take_degrees;
  bool moves_pairs;
  unsigned degree_blocks = 0;
};

struct Launch {
  template <class T>
  void operator()(const ScaleDegreesKernel<T>& job, Index fields) const {
    const Along along = fastest_of(job.output, job.table);
    const bool has_pairs = has_aligned_pairs(job.input) && has_aligned_pairs(job.output);
    Extent extent{job.table.columns, job.table.rows, has_pairs ? ceil_div(fields, ScalePairs<T>::each) : fields};
    if (along == Along::rows) std::swap(extent.x, extent.y);
    if (has_pairs) return for_each_index(stream, extent, Warp::row, ScalePairs<T>{job, fields, along == Along::rows});
    if (along == Along::fields) extent = {fields, job.table.columns, job.table.rows};
    for_each_index(stream, extent, Warp::row, ScaleEntries<T>{job, along});
  }

  template <class T, bool IsCross>
  void operator()(const DegreeProductsKernel<T, IsCross>& job, Index fields) const {
    using Kernel = SumDegrees<T, IsCross>;
    Kernel kernel{job, job.table.field_dims == 1 || fastest_of(job.inputs[0], job.table) == Along::rows,
                  has_aligned_pairs(job.inputs[0]) && has_aligned_pairs(job.inputs[1])};
    kernel.degree_blocks = static_cast<unsigned>(ceil_div(job.table.degrees, kernel.block_degrees()));
    launch(stream,
           {static_cast<unsigned>(kernel.degree_blocks * fields), Kernel::most_threads,
            Kernel::most_threads * sizeof(typename Kernel::Words)},
           kernel);
  }

  Stream stream;
};

}  // namespace

void multiply_narrow(const BatchedProduct& product, Stream stream) {
  launch_narrow(product,
                [&](const auto& kernel) { for_each_index(stream, {kernel.length, kernel.lines}, Warp::row, kernel); });
}

void scale_degrees(const DegreeScaling& job, Stream stream) { run_kernel_of(job, Launch{stream}); }
void sum_products(const DegreeProducts& job, Stream stream) { run_kernel_of(job, Launch{stream}); }

}  // namespace tesseral::cuda
