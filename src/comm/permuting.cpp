// The collectives that move each element to exactly one rank. Their backward passes move it back.

#include "base/float_mode.hpp"
#include "base/hash.hpp"
#include "base/view_checks.hpp"
#include "comm/communicator.hpp"
#include "comm/sharded.hpp"
#include "tesseral/detail/bindings.hpp"

namespace tesseral {
namespace {

void reshard(const char* call, const Group& group, const Argument& input, const Output& output, const Sharding& from,
             const Sharding& to, const Execution& execution) {
  const DefaultFloatMode float_mode;
  const int rank = group.rank();
  const RoutingOf routing(
      [&](int peer) {
        return Piece(slice_of(owned_entries(input.view, from, rank), to.dim, owned_range(to.partition, peer)));
      },
      [&](int peer) {
        return Place(slice_of(owned_entries(output.view, to, rank), from.dim, owned_range(from.partition, peer)));
      });
  const Redistribution redistribution(group, input.view.dtype(), Arrival::copy, execution);
  agree_on_call(group, call, [&](Terms& terms) {
    check_pair(group, input, output, false, terms);
    const int from_dim = check_sharding(group, from, input.view.ndim(), terms);
    const int to_dim = check_sharding(group, to, input.view.ndim(), terms);
    if (from_dim == to_dim)
      fail(Status::invalid_argument, "both shardings are along dimension ", to_dim, "; they must differ");
    const Shape whole =
        with_extent(with_extent(input.view.shape(), from_dim, from.partition.extent()), to_dim, to.partition.extent());
    check_shape(input.name, input.view, with_extent(whole, from_dim, from.partition.stored(rank)));
    check_shape(output.name, output.view, with_extent(whole, to_dim, to.partition.stored(rank)));
    terms.add("the whole shape", whole);
    redistribution.reserve(routing);
  });
  redistribution.run(routing);
  zero_padding(group, output.view, to, rank, execution);
}

void rotate(const char* call, const Group& group, const Argument& input, const Output& output, Index shift,
            const Execution& execution) {
  const DefaultFloatMode float_mode;
  const auto steps = static_cast<int>((shift % group.size() + group.size()) % group.size());
  const int next = (group.rank() + steps) % group.size();
  const int previous = (group.rank() + group.size() - steps) % group.size();
  const RoutingOf routing([&](int peer) { return peer == next ? Piece(input.view) : Piece(); },
                          [&](int peer) { return peer == previous ? Place(output.view) : Place(); });
  const Redistribution redistribution(group, input.view.dtype(), Arrival::copy, execution, {.peers = 1});
  agree_on_call(group, call, [&](Terms& terms) {
    check_pair(group, input, output, false, terms);
    terms.add("shift", steps);
    if (steps == 0) check_shape(output.name, output.view, input.view.shape());
    redistribution.reserve(routing);
  });
  // Only now is it certain that the neighbours are who this rank thinks.
  if (steps != 0 && state_of(group).options.check_calls) {
    const Shape arriving = state_of(group).communicator->pass_on(input.view.shape(), next, previous);
    agree(group, call, [&](Terms&) {
      check_shape(output.name, output.view, arriving);
      // Reserving asks for the second round that lending the caller's arrays needs, so it belongs in the last
      // agreement.
      redistribution.reserve(routing);
    });
  }
  redistribution.run(routing);
}

}  // namespace

void all_to_all(const Group& group, const ConstView& input, const View& output, const Sharding& from,
                const Sharding& to, const Execution& execution) {
  reshard("all_to_all", group, {"input", input}, {"output", output}, from, to, execution);
}

void all_to_all_backward(const Group& group, const ConstView& output_gradient, const View& input_gradient,
                         const Sharding& from, const Sharding& to, const Execution& execution) {
  reshard("all_to_all_backward", group, {"output_gradient", output_gradient}, {"input_gradient", input_gradient}, to,
          from, execution);
}

void detail::exchange_entries(const Group& group, const ConstView& sent, const View& received,
                              const std::vector<Index>& counts, const Execution& execution) {
  const DefaultFloatMode float_mode;
  const Index ranks = group.size();
  // A rank's row of the counts, or its column.
  const auto piece = [&](Index first, Index step, Index peer) {
    Index begin = 0;
    for (Index before = 0; before < peer; ++before) begin += counts[first + before * step];
    return Range{begin, begin + counts[first + peer * step]};
  };
  const auto leaving = [&](Index peer) { return piece(group.rank() * ranks, 1, peer); };
  const auto arriving = [&](Index peer) { return piece(group.rank(), ranks, peer); };
  const RoutingOf routing([&](int peer) { return Piece(slice_of(sent, 0, leaving(peer))); },
                          [&](int peer) { return Place(slice_of(received, 0, arriving(peer))); });
  const Redistribution redistribution(group, sent.dtype(), Arrival::copy, execution);
  agree_on_call(group, "exchange_entries", [&](Terms& terms) {
    check_pair(group, {"sent", sent}, {"received", received}, false, terms);
    if (std::ssize(counts) != ranks * ranks || std::ranges::min(counts) < 0 || sent.ndim() == 0)
      fail(Status::invalid_argument, "it needs arrays with a dimension, and a count for each pair of ranks");
    check_shape("sent", sent, with_extent(sent.shape(), 0, leaving(ranks - 1).end));
    check_shape("received", received, with_extent(sent.shape(), 0, arriving(ranks - 1).end));
    std::uint64_t hash = 0;
    for (const Index count : counts) hash = mix(hash, static_cast<std::uint64_t>(count));
    terms.add("the counts", hash >> 1);
    terms.add("the shape of an entry", with_extent(sent.shape(), 0, 1));
    redistribution.reserve(routing);
  });
  redistribution.run(routing);
}

void ring_shift(const Group& group, const ConstView& input, const View& output, int shift, const Execution& execution) {
  rotate("ring_shift", group, {"input", input}, {"output", output}, shift, execution);
}

void ring_shift_backward(const Group& group, const ConstView& output_gradient, const View& input_gradient, int shift,
                         const Execution& execution) {
  rotate("ring_shift_backward", group, {"output_gradient", output_gradient}, {"input_gradient", input_gradient},
         -Index{shift}, execution);
}

}  // namespace tesseral
