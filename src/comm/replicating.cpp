// The collectives whose input and output have one shape on every rank.

#include "base/enum_names.hpp"
#include "base/float_mode.hpp"
#include "base/view_checks.hpp"
#include "comm/replication.hpp"
#include "comm/sharded.hpp"

namespace tesseral {
namespace {

void check_same_shape(const Group& group, const Argument& input, const Argument& output, Terms& terms) {
  check_pair(group, input, output, true, terms);
  check_shape(output.name, output.view, input.view.shape());
  terms.add("the shape", input.view.shape());
}

void check_root(const Group& group, int root, Terms& terms) {
  check_between("root", root, 0, group.size() - 1);
  terms.add("root", root);
}

void reduce(const char* call, const Group& group, const Argument& input, const Output& output, ReduceGradient mode,
            const Execution& execution) {
  const DefaultFloatMode float_mode;
  std::optional<AllReduce> sum;
  agree_on_call(group, call, [&](Terms& terms) {
    check_enum("mode", mode);
    terms.add("mode", mode);
    check_same_shape(group, input, output, terms);
    if (mode == ReduceGradient::sum)
      sum.emplace(group, Range{0, group.size()}, input.view, output.view, execution).reserve();
  });
  if (sum) return sum->run();
  if (!same_elements(input.view, output.view)) state_of(group).backend->copy(input.view, output.view, execution.stream);
}

}  // namespace

const char* name(ReduceGradient mode) noexcept { return enum_name(mode, {"sum", "identity"}); }

void all_reduce(const Group& group, const ConstView& input, const View& sum, const Execution& execution) {
  reduce("all_reduce", group, {"input", input}, {"sum", sum}, ReduceGradient::sum, execution);
}

void all_reduce_backward(const Group& group, const ConstView& sum_gradient, const View& input_gradient,
                         ReduceGradient mode, const Execution& execution) {
  reduce("all_reduce_backward", group, {"sum_gradient", sum_gradient}, {"input_gradient", input_gradient}, mode,
         execution);
}

void broadcast(const Group& group, const ConstView& input, const View& output, int root, const Execution& execution) {
  const DefaultFloatMode float_mode;
  const bool is_root = group.rank() == root;
  std::optional<Broadcast> copies;
  agree_on_call(group, "broadcast", [&](Terms& terms) {
    check_root(group, root, terms);
    check_same_shape(group, is_root ? Argument{"input", input} : Argument{"output", output}, {"output", output}, terms);
    copies.emplace(group, input, output, root, execution).reserve();
  });
  copies->run();
}

void broadcast_backward(const Group& group, const ConstView& output_gradient, const View& input_gradient, int root,
                        const Execution& execution) {
  const DefaultFloatMode float_mode;
  const bool is_root = group.rank() == root;
  const RoutingOf routing([&](int peer) { return peer == root ? Piece(output_gradient) : Piece(); },
                          [&](int) { return is_root ? Place(input_gradient) : Place(); });
  const Redistribution redistribution(group, input_gradient.dtype(), Arrival::sum, execution);
  agree_on_call(group, "broadcast_backward", [&](Terms& terms) {
    check_root(group, root, terms);
    check_same_shape(group, {"output_gradient", output_gradient}, {"input_gradient", input_gradient}, terms);
    redistribution.reserve(routing);
  });
  redistribution.run(routing);
  if (!is_root) state_of(group).backend->zero(input_gradient, execution.stream);
}

}  // namespace tesseral
