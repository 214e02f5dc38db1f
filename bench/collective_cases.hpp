#pragma once

#include <array>
#include <functional>

#include "tesseral/tesseral.hpp"

namespace tesseral::bench {

/// The five collectives on float32 tensors, in the layouts that MPI's own have.
class CollectiveCases {
 public:
  struct Case {
    const char* name;
    std::function<void(const Execution&)> run;
  };

  /// `bytes` is the size of the largest array of a rank. It is rounded up to equal parts.
  CollectiveCases(const Group& group, Index bytes)
      : part_elements((bytes / 4 + group.size() - 1) / group.size()),
        input({group.size(), part_elements}, DType::f32),
        output(input.shape(), DType::f32),
        group_(group),
        rows_{0, Partition::balanced(group.size(), group.size())},
        columns_{1, Partition::balanced(input.shape().elements(), group.size())} {}

  std::array<Case, 5> all() {
    const View row = input.view().slice(0, 0, 1);
    const ConstView long_row(input.data<float>(), DType::f32, {1, input.shape().elements()});
    return {{
        {"broadcast", [this](const Execution& how) { broadcast(group_, output, output, 0, how); }},
        {"all-reduce", [this](const Execution& how) { all_reduce(group_, input, output, how); }},
        {"all-gather", [this, row](const Execution& how) { all_gather(group_, row, output, rows_, how); }},
        {"reduce-scatter",
         [this](const Execution& how) { reduce_scatter(group_, input, output.view().slice(0, 0, 1), rows_, how); }},
        {"all-to-all",
         [this, long_row](const Execution& how) { all_to_all(group_, long_row, output, rows_, columns_, how); }},
    }};
  }

  Index part_elements;
  Tensor input;
  Tensor output;

 private:
  Group group_;
  Sharding rows_;
  Sharding columns_;
};

}  // namespace tesseral::bench
