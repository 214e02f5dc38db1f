#pragma once

#include <vector>

#include "backend/transform_stages.hpp"
#include "cpu/kernels.hpp"
#include "cpu/parallel.hpp"

namespace tesseral::cpu {

/// Resamples some of a rank's orders where they lie in the Fourier buffer, computing in the type Work.
template <class T, class Work>
class ResamplingStage {
 public:
  /// `orders` counts among the rank's own. Order 0 has a stage to itself.
  ResamplingStage(const TransformPlan& plan, Range orders, const Kernels& kernels)
      : transform_(plan),
        orders_(orders),
        kernels_(kernels.of<Work>()),
        plan_(plan.problem.resampling, plan.problem.grid.rings(), kernels) {
    for (int thread = 0; thread < plan.threads; ++thread) work_.emplace_back(plan_.work_size() * kernels_.lanes);
  }

  Index bytes() const { return plan_.bytes() + transform_.threads * work_.front().bytes(); }

  void apply(T* fourier, const SeriesCounts& counts) const {
    const Index fields = counts.summed();
    const Range all{orders_.begin * fields, orders_.end * fields};
    const Index lanes = kernels_.lanes;
    parallel_for(transform_.threads, ceil_div(all.size(), lanes), 4, [&](Index batch, int thread) {
      const Range series = all.intersect({all.begin + batch * lanes, all.begin + (batch + 1) * lanes});
      std::array<Work, max_vector_bytes / sizeof(Work)> signs{};
      for (Index lane = 0; lane < series.size(); ++lane) {
        const Index order = transform_.schedule.orders[(series.begin + lane) / fields].order;
        const Family family = (series.begin + lane) % fields < counts.scalars ? Family::scalar : Family::wind;
        signs[lane] = function_order(family, order) % 2 == 0 ? 1 : -1;
      }
      Work* work = work_[thread].data();
      for_each_number(fourier, fields, series, work, [](const T& number, Work& lane) { lane = number; });
      // The FFTs mix both parts at rounding, and order 0 has no imaginary one.
      const auto keep_order_zero_real = [&] {
        if (transform_.schedule.orders[orders_.begin].order != 0) return;
        for (Index ring = 0; ring < plan_.rings; ++ring) std::fill_n(work + (2 * ring + 1) * lanes, lanes, 0);
      };
      keep_order_zero_real();
      kernels_.resample(plan_, signs.data(), work);
      keep_order_zero_real();
      for_each_number(fourier, fields, series, work,
                      [](T& number, const Work& lane) { number = static_cast<T>(lane); });
    });
  }

 private:
  /// Series s is field s % fields of the order s / fields.
  template <class Visit>
  void for_each_number(T* fourier, Index fields, Range series, Work* work, const Visit& visit) const {
    const Index lanes = kernels_.lanes;
    for (Index index = series.begin / fields; index * fields < series.end; ++index) {
      const Range part = series.intersect({index * fields, (index + 1) * fields});
      for (const FourierRow& row : transform_.schedule.orders[index].rows) {
        T* real = fourier + row.offset * fields + part.begin % fields;
        Work* lane = work + 2 * row.rings.begin * lanes + (part.begin - series.begin);
        for (Index ring = 0; ring < row.rings.size(); ++ring, real += fields, lane += 2 * lanes) {
          for (Index i = 0; i < part.size(); ++i) {
            visit(real[i], lane[i]);
            visit(real[row.plane * fields + i], lane[lanes + i]);
          }
        }
      }
    }
  }

  TransformPlan transform_;
  Range orders_;
  const RealKernels<Work>& kernels_;
  ResamplingPlan<Work> plan_;
  std::vector<AlignedArray<Work>> work_;
};

}  // namespace tesseral::cpu
