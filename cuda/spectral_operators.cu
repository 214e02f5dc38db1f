// The arithmetic of backend/degree_kernels.hpp, with warps that run along the caller's arrays.

#include "kernel/launch.cuh"
#include "small_kernels.hpp"

namespace tesseral::cuda {
namespace {

template <class T>
bool has_aligned_pairs(const FieldArray<LooseComplex<T>>& array) {
  return is_aligned<Pair<T>>(array.data);
}

template <class T>
bool runs_along_rows(const FieldArray<T>& array, const DegreeTable& table) {
  return table.rows > 1 && std::abs(array.row_stride) < std::abs(array.column_stride);
}

template <class T>
TESSERAL_DEVICE LooseComplex<T> load_coefficient(const LooseComplex<T>& from, bool is_aligned) {
  return is_aligned ? same_bits<LooseComplex<T>>(load(reinterpret_cast<const Pair<T>*>(&from))) : load(&from);
}

/// A thread takes one entry of a few fields.
template <class T>
struct ScaleEntries {
  static constexpr int each = 4;

  TESSERAL_DEVICE void operator()(Index x, Index y, Index z) const {
    const Index row = along_rows ? x : y;
    const Index column = along_rows ? y : x;
    const std::int32_t label = look_up(job.table.labels + row * job.table.columns + column);
    LooseComplex<T> values[each] = {};
    if (label >= 0) {
      const double factor = look_up(job.factors + label / 2);
      TESSERAL_UNROLL()
      for (int i = 0; i < each && z * each + i < fields; ++i)
        values[i] = job.scaled(load_coefficient(job.input(z * each + i, row)[column], moves_pairs), label, factor);
    }
    TESSERAL_UNROLL()
    for (int i = 0; i < each && z * each + i < fields; ++i) {
      LooseComplex<T>* const target = &job.output(z * each + i, row)[column];
      if (moves_pairs) store(reinterpret_cast<Pair<T>*>(target), same_bits<Pair<T>>(values[i]));
      if (!moves_pairs) store(target, values[i]);
    }
  }

  ScaleDegreesKernel<T> job;
  Index fields;
  bool along_rows;
  bool moves_pairs;
};

/// A block takes some degrees of one field, and several threads share each. The sums are of integers, so the sharing
/// changes no bit.
template <class T>
struct SquareDegrees {
  static constexpr int most_threads = 256;
  static constexpr int resident_blocks = 4;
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
      total = job.total_of(degree, field, share, sharers,
                           [&](const auto& from) { return load_coefficient(from, moves_pairs); });
    store_shared(thread * int{sizeof(Words)}, Words{{total.high, total.low}});
    sync_block();
    if (share > 0 || !exists) return;
    for (int i = 1; i < sharers; ++i) {
      const auto other = load_shared<Words>((thread + i * (lanes_take_degrees ? warp_lanes : 1)) * int{sizeof(Words)});
      total = job.joined(total, {other[0], other[1]});
    }
    job.keep(degree, field, total);
  }

  DegreeSquaresKernel<T> job;
  bool lanes_take_degrees;
  bool moves_pairs;
  unsigned degree_blocks = 0;
};

struct Launch {
  template <class T>
  void operator()(Index columns, Index rows, Index fields, const ScaleDegreesKernel<T>& job) const {
    const bool along_rows = runs_along_rows(job.output, job.table);
    for_each_index(
        stream, {along_rows ? rows : columns, along_rows ? columns : rows, ceil_div(fields, ScaleEntries<T>::each)},
        Warp::row,
        ScaleEntries<T>{job, fields, along_rows, has_aligned_pairs(job.input) && has_aligned_pairs(job.output)});
  }

  template <class T>
  void operator()(Index degrees, Index fields, Index /*z*/, const DegreeSquaresKernel<T>& job) const {
    using Kernel = SquareDegrees<T>;
    Kernel kernel{job, job.table.field_dims == 1 || runs_along_rows(job.input, job.table),
                  has_aligned_pairs(job.input)};
    kernel.degree_blocks = static_cast<unsigned>(ceil_div(degrees, kernel.block_degrees()));
    launch(stream,
           {static_cast<unsigned>(kernel.degree_blocks * fields), Kernel::most_threads,
            Kernel::most_threads * sizeof(typename Kernel::Words)},
           kernel);
  }

  Stream stream;
};

}  // namespace

void scale_degrees(const DegreeScaling& job, Stream stream) { run_kernel_of(job, Launch{stream}); }
void sum_squares(const DegreeSquares& job, Stream stream) { run_kernel_of(job, Launch{stream}); }

}  // namespace tesseral::cuda
