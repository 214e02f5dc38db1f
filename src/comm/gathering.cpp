// The collectives between a rank's part of a tensor and all of it.

#include <optional>

#include "base/enum_names.hpp"
#include "base/float_mode.hpp"
#include "base/view_checks.hpp"
#include "comm/sharded.hpp"

namespace tesseral {
namespace {

enum class Flow {
  gather,          ///< From the parts to every rank's full tensor.
  slice,           ///< From this rank's full tensor to its part.
  reduce_scatter,  ///< From the sum of the full tensors to the parts.
};

struct Arguments {
  Argument part() const { return flow == Flow::gather ? input : output; }
  Argument full() const { return flow == Flow::gather ? output : input; }

  Flow flow;
  Argument input;
  Output output;
  bool keeps_padding;  ///< Whether the full tensor is the parts end to end, and not the whole.
};

class Gathering final : public Routing {
 public:
  Gathering(const Group& group, const Arguments& arguments, const Sharding& along)
      : group_(group),
        flow_(arguments.flow),
        input_(arguments.input.view),
        output_(arguments.output.view),
        keeps_padding_(arguments.keeps_padding),
        along_(along) {}

  void check(const Arguments& arguments, Terms& terms) const {
    check_pair(group_, arguments.input, arguments.output, false, terms);
    const Argument part = arguments.part();
    const Argument full = arguments.full();
    const int dim = check_sharding(group_, along_, part.view.ndim(), terms);
    check_shape(part.name, part.view, with_extent(part.view.shape(), dim, along_.partition.stored(group_.rank())));
    const int last = group_.size() - 1;
    const Index extent = keeps_padding_ ? start_of(last) + along_.partition.stored(last) : along_.partition.extent();
    check_shape(full.name, full.view, with_extent(part.view.shape(), dim, extent));
    terms.add("the full shape", full.view.shape());
  }

  /// For a blocking call, or for one that has a buffer of its own. The arguments have been checked.
  Redistribution through(Staging* own_staging, const Execution& execution) const {
    Pattern pattern{.may_lend = own_staging == nullptr};
    if (flow_ != Flow::slice && has_equal_parts())
      pattern.native =
          flow_ == Flow::gather ? NativeCollective::Kind::all_gather : NativeCollective::Kind::reduce_scatter;
    return {group_,         own_staging != nullptr ? *own_staging : state_of(group_).staging(),
            input_.dtype(), flow_ == Flow::reduce_scatter ? Arrival::sum : Arrival::copy,
            execution,      pattern};
  }

  Piece outgoing(int peer) const override {
    if (flow_ == Flow::slice && peer != group_.rank()) return {};
    return flow_ == Flow::gather ? own_part(input_) : in_full(input_, peer);
  }

  Place incoming(int peer) const override {
    if (flow_ == Flow::slice && peer != group_.rank()) return {};
    return flow_ == Flow::gather ? in_full(output_, peer) : own_part(output_);
  }

  void clear_padding(const Execution& execution) const {
    if (flow_ != Flow::gather) return zero_padding(group_, output_, along_, group_.rank(), execution);
    for (int rank = 0; keeps_padding_ && rank < group_.size(); ++rank) {
      zero_padding(group_, output_.slice(along_.dim, start_of(rank), along_.partition.stored(rank)), along_, rank,
                   execution);
    }
  }

 private:
  bool has_equal_parts() const {
    for (int rank = 1; rank < group_.size(); ++rank) {
      if (along_.partition.count(rank) != along_.partition.count(0)) return false;
    }
    return true;
  }
  // Only a padded partition has padding, and then all its parts store as much as the first.
  Index start_of(int rank) const {
    const Partition& partition = along_.partition;
    const bool has_padding = partition.stored(group_.size() - 1) > partition.count(group_.size() - 1);
    return keeps_padding_ && has_padding ? rank * partition.stored(0) : partition.offset(rank);
  }
  template <class AnyView>
  AnyView own_part(const AnyView& part) const {
    return owned_entries(part, along_, group_.rank());
  }
  template <class AnyView>
  AnyView in_full(const AnyView& full, int rank) const {
    return full.slice(along_.dim, start_of(rank), along_.partition.count(rank));
  }

  const Group& group_;
  Flow flow_;
  ConstView input_;
  View output_;
  bool keeps_padding_;
  const Sharding& along_;
};

void run(const char* call, const Group& group, const Arguments& arguments, const Sharding& along,
         const Execution& execution, std::optional<GatherGradient> mode = {}) {
  const DefaultFloatMode float_mode;
  const Gathering gathering(group, arguments, along);
  agree_on_call(group, call, [&](Terms& terms) {
    if (mode) check_enum("mode", *mode);
    if (mode) terms.add("mode", *mode);
    gathering.check(arguments, terms);
    gathering.through(nullptr, execution).reserve(gathering);
  });
  gathering.through(nullptr, execution).run(gathering);
  gathering.clear_padding(execution);
}

}  // namespace

const char* name(GatherGradient mode) noexcept { return enum_name(mode, {"slice", "scaled_slice", "reduce_scatter"}); }

void shard(const Group& group, const ConstView& whole, const View& part, const Sharding& along,
           const Execution& execution) {
  run("shard", group, {Flow::slice, {"whole", whole}, {"part", part}, false}, along, execution);
}

void shard_backward(const Group& group, const ConstView& part_gradient, const View& whole_gradient,
                    const Sharding& along, const Execution& execution) {
  run("shard_backward", group,
      {Flow::gather, {"part_gradient", part_gradient}, {"whole_gradient", whole_gradient}, false}, along, execution);
}

void gather(const Group& group, const ConstView& part, const View& whole, const Sharding& along,
            const Execution& execution) {
  run("gather", group, {Flow::gather, {"part", part}, {"whole", whole}, false}, along, execution);
}

void gather_backward(const Group& group, const ConstView& whole_gradient, const View& part_gradient,
                     const Sharding& along, GatherGradient mode, const Execution& execution) {
  const Flow flow = mode == GatherGradient::reduce_scatter ? Flow::reduce_scatter : Flow::slice;
  run("gather_backward", group, {flow, {"whole_gradient", whole_gradient}, {"part_gradient", part_gradient}, false},
      along, execution, mode);
  const DefaultFloatMode float_mode;
  if (mode == GatherGradient::scaled_slice)
    state_of(group).backend->scale(part_gradient, group.size(), execution.stream);
}

void all_gather(const Group& group, const ConstView& part, const View& joined, const Sharding& along,
                const Execution& execution) {
  run("all_gather", group, {Flow::gather, {"part", part}, {"joined", joined}, true}, along, execution);
}

void all_gather_backward(const Group& group, const ConstView& joined_gradient, const View& part_gradient,
                         const Sharding& along, const Execution& execution) {
  run("all_gather_backward", group,
      {Flow::reduce_scatter, {"joined_gradient", joined_gradient}, {"part_gradient", part_gradient}, true}, along,
      execution);
}

void reduce_scatter(const Group& group, const ConstView& whole, const View& part, const Sharding& along,
                    const Execution& execution) {
  run("reduce_scatter", group, {Flow::reduce_scatter, {"whole", whole}, {"part", part}, false}, along, execution);
}

void reduce_scatter_backward(const Group& group, const ConstView& part_gradient, const View& whole_gradient,
                             const Sharding& along, const Execution& execution) {
  run("reduce_scatter_backward", group,
      {Flow::gather, {"part_gradient", part_gradient}, {"whole_gradient", whole_gradient}, false}, along, execution);
}

struct Request::State {
  State(const Group& on, const Arguments& arguments, Sharding sharding, const Execution& how)
      : group(on), along(std::move(sharding)), execution(how), gathering(group, arguments, along) {}

  Group group;
  Sharding along;
  Execution execution;
  Gathering gathering;
  std::list<Staging> staging;  ///< One buffer, on loan from the group.
  std::optional<Error> failure;
};

Request all_gather_async(const Group& group, const ConstView& part, const View& joined, const Sharding& along,
                         const Execution& execution) {
  const DefaultFloatMode float_mode;
  const Arguments arguments{Flow::gather, {"part", part}, {"joined", joined}, true};
  std::unique_ptr<Request::State> state;
  try {
    agree_on_call(group, "all_gather_async", [&](Terms& terms) {
      state = std::make_unique<Request::State>(group, arguments, along, execution);
      state->gathering.check(arguments, terms);
      std::list<Staging>& idle = state_of(group).idle_staging;
      if (idle.empty()) idle.emplace_back(state_of(group).backend, state_of(group).transport, group.rank());
      state->staging.splice(state->staging.end(), idle, idle.begin());
      state->gathering.through(&state->staging.front(), execution).reserve(state->gathering);
    });
    state->gathering.through(&state->staging.front(), execution).send_all(state->gathering);
  } catch (const Error& error) {
    // Without even the memory for a request, there is nowhere to keep the error.
    if (!state) throw;
    state->failure = error;
  }
  return Internals::make<Request>(std::move(state));
}

Request::Request() noexcept = default;
Request::Request(std::unique_ptr<State> state) noexcept : state_(std::move(state)) {}
Request::Request(Request&& other) noexcept = default;

Request& Request::operator=(Request&& other) noexcept {
  const Request replaced(std::exchange(state_, std::move(other.state_)));
  return *this;
}

Request::~Request() {
  try {
    wait();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a destructor has nobody to tell.
  }
}

void Request::wait() {
  const std::unique_ptr<State> state = std::move(state_);
  if (!state) return;
  if (state->failure) throw Error(*state->failure);
  state->gathering.through(&state->staging.front(), state->execution).receive_last(state->gathering);
  state->gathering.clear_padding(state->execution);
  std::list<Staging>& idle = state_of(state->group).idle_staging;
  idle.splice(idle.begin(), state->staging);
}

}  // namespace tesseral
