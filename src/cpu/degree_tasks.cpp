#include "cpu/degree_tasks.hpp"

#include <numeric>

#include "cpu/kernels.hpp"
#include "cpu/parallel.hpp"

namespace tesseral::cpu {
namespace {

/// The coefficients that are worth handing to a thread.
constexpr Index task_coefficients = Index{1} << 14;

Along fastest_index(const SpectraStrides& strides) {
  const bool has_orders_first = strides.is_rectangular && std::abs(strides.column) <= std::abs(strides.row);
  const Along in_field = has_orders_first ? Along::orders : Along::degrees;
  // A line of very few fields would leave its vector empty.
  const bool has_fields_first = strides.fields.used > 0 && strides.fields.extents[0] > 2 &&
                                std::abs(strides.fields.strides[0]) < std::abs(step_along(strides, in_field));
  return has_fields_first ? Along::fields : in_field;
}

/// Cuts some fields into runs at equal distances in two arrays, or into single ones unless the vectors run along them.
class FieldRuns {
 public:
  FieldRuns(Along along, const SpectraStrides& one, const SpectraStrides& other, Range fields) : fields_(fields) {
    if (along == Along::fields) period_ = std::gcd(one.fields.extents[0], other.fields.extents[0]);
    parts_ = ceil_div(period_, DegreeTask::most_fields);
    first_period_ = fields.begin / period_;
  }

  Index count() const { return fields_.empty() ? 0 : (ceil_div(fields_.end, period_) - first_period_) * parts_; }
  Index longest() const { return ceil_div(period_, parts_); }
  /// Counted from the first of the fields. It may be empty.
  Range operator[](Index index) const {
    if (period_ == 1) return {index, index + 1};
    const Index start = (first_period_ + index / parts_) * period_;
    const Range run = Range{start, start + period_}.share(index % parts_, parts_).intersect(fields_);
    return {run.begin - fields_.begin, run.end - fields_.begin};
  }

 private:
  Range fields_;
  Index period_ = 1;
  Index parts_ = 1;
  Index first_period_ = 0;
};

/// The coefficients of one field in each of `parts`, on average.
Index share_of(const DegreeTable& table, Index parts) {
  return 1 + table.starts[table.degrees] / std::max<Index>(1, parts);
}

struct Launch {
  template <class T>
  void operator()(const ScaleDegreesKernel<T>& job, Index fields) const {
    const DegreeTable& table = job.table;
    const Along along = fastest_index(job.output.strides);
    const FieldRuns runs(along, job.input.strides, job.output.strides, {0, fields});
    Index lines = along == Along::orders ? table.rows : table.lines;
    if (along == Along::fields) lines = table.rows * table.columns;
    if (table.rows * table.columns == 0) return;
    const Index together = ceil_div(task_coefficients, runs.longest() * share_of(table, lines));
    const Index parts = ceil_div(lines, together);
    parallel_for(threads, runs.count() * parts, ceil_div(together, lines), [&](Index index, int) {
      kernels.of<T>().scale_lines(job, along, runs[index / parts], Range{0, lines}.share(index % parts, parts));
    });
  }

  template <class T, bool IsCross>
  void operator()(const DegreeProductsKernel<T, IsCross>& job, Index fields) const {
    const Along along = fastest_index(job.inputs[0].strides);
    const FieldRuns runs(along, job.inputs[0].strides, job.inputs[1].strides,
                         {job.first_field, job.first_field + fields});
    const Range degrees{0, job.table.degrees};
    const Index parts = along == Along::degrees ? ceil_div(degrees.end, DegreeTask::most_totals) : degrees.end;
    const Index grain = ceil_div(task_coefficients, runs.longest() * share_of(job.table, parts));
    parallel_for(threads, runs.count() * parts, grain, [&](Index index, int) {
      const Index part = index % parts;
      const DegreeTask task{along, runs[index / parts],
                            along == Along::degrees ? degrees.share(part, parts) : Range{part, part + 1}};
      if (task.fields.empty()) return;
      if constexpr (IsCross) {
        kernels.of<T>().sum_cross_degrees(job, task);
      } else {
        kernels.of<T>().sum_degrees(job, task);
      }
    });
  }

  int threads;
  const Kernels& kernels;
};

}  // namespace

void scale_degrees(int threads, const Kernels& kernels, const DegreeScaling& job) {
  run_kernel_of(job, Launch{threads, kernels});
}

void sum_products(int threads, const Kernels& kernels, const DegreeProducts& job) {
  run_kernel_of(job, Launch{threads, kernels});
}

void sum_order_squares(int threads, const Kernels& kernels, const OrderSquares& job) {
  with_precision(real_of(job.input.dtype()), [&]<class T>(T) {
    const Spectra<T> input(job.input, 1);
    const Along along = fastest_index(input.strides);
    const FieldRuns runs(along, input.strides, input.strides, job.fields);
    const Index orders = job.table.lines;
    const Index grain = ceil_div(task_coefficients, runs.longest() * share_of(job.table, orders));
    parallel_for(threads, runs.count() * orders, grain, [&](Index index, int) {
      const DegreeTask task{along, runs[index / orders], {}};
      if (!task.fields.empty()) kernels.of<T>().sum_order(job, input, index % orders, task);
    });
  });
}

}  // namespace tesseral::cpu
