#include <bit>
#include <numeric>

#include "mpi/world.hpp"
#include "support/allocations.hpp"

using namespace test;

namespace {

/// Whole numbers, so that sums are exact. Any rank can compute any rank's.
ts::Tensor data_of(int rank, const ts::Shape& shape, DType dtype = DType::f64) {
  Numbers values = numbers(noise(shape, dtype == DType::i64 ? DType::f64 : dtype, 100 + rank));
  for (double& value : values) value = std::round(1000 * value) + 0.0;
  return tensor(values, shape, dtype);
}

ts::Tensor sum_of_all(const ts::Shape& shape, DType dtype = DType::f64) {
  Numbers sum = numbers(data_of(0, shape, dtype));
  for (int rank = 1; rank < world_size(); ++rank)
    std::ranges::transform(sum, numbers(data_of(rank, shape, dtype)), sum.begin(), std::plus<>());
  return tensor(sum, shape, dtype);
}

ts::Shape resized(ts::Shape shape, int dim, Index extent) {
  shape[dim] = extent;
  return shape;
}

ts::Tensor part_of(const ts::ConstView& whole, const ts::Sharding& along, double padding, int rank = world_rank()) {
  ts::Tensor part = filled(padding, resized(whole.shape(), along.dim, along.partition.stored(rank)), whole.dtype());
  ts::copy(whole.slice(along.dim, along.partition.offset(rank), along.partition.count(rank)),
           part.view().slice(along.dim, 0, along.partition.count(rank)));
  return part;
}

ts::Tensor joined_of(const ts::ConstView& whole, const ts::Sharding& along, double padding) {
  Index extent = 0;
  for (int rank = 0; rank < world_size(); ++rank) extent += along.partition.stored(rank);
  ts::Tensor joined(resized(whole.shape(), along.dim, extent), whole.dtype());
  for (int rank = world_size() - 1; rank >= 0; --rank) {
    extent -= along.partition.stored(rank);
    ts::copy(part_of(whole, along, padding, rank),
             joined.view().slice(along.dim, extent, along.partition.stored(rank)));
  }
  return joined;
}

/// Runs `call` from `input` into an array of NaN, both with their first and last dimensions swapped in memory.
void check_call(const ts::Group& group, const ts::ConstView& input, const ts::ConstView& expected,
                const std::function<void(const ts::ConstView&, const ts::View&)>& call) {
  const ts::Tensor source = ts::Tensor::copy_of(input.transposed(0, -1), group.device());
  ts::Tensor target = filled(input.dtype() == DType::i64 ? -1 : test::nan, expected.transposed(0, -1).shape(),
                             expected.dtype(), group.device());
  call(source.view().transposed(0, -1), target.view().transposed(0, -1));
  CHECK(numbers(target.view().transposed(0, -1)) == numbers(expected));
}

std::vector<ts::Partition> partitions_of(Index extent) {
  std::vector<Index> last_has_all(world_size());
  last_has_all.back() = extent;
  return {ts::Partition::padded(extent, world_size()), ts::Partition::balanced(extent, world_size()),
          ts::Partition::from_counts(last_has_all)};
}

/// An ordinary group, and one whose workspace forces many rounds.
void for_each_group(const std::function<void(const ts::Group&)>& body) {
  for (const Index limit : {Index{1} << 28, Index{1100}}) {
    CAPTURE(limit);
    ts::GroupOptions options = group_options();
    options.workspace_limit = limit;
    body(world(options));
  }
}

void check_gathering(const ts::Group& group, const ts::Shape& shape, const ts::Sharding& along, DType dtype) {
  const ts::Tensor shared = data_of(0, shape, dtype);
  const ts::Tensor own = data_of(world_rank(), shape, dtype);
  const ts::Tensor part = part_of(shared, along, test::nan);
  const ts::Tensor summed_part = part_of(sum_of_all(shape, dtype), along, 0);
  check_call(group, shared, part_of(shared, along, 0), [&](auto& in, auto& out) { shard(group, in, out, along); });
  check_call(group, part, shared, [&](auto& in, auto& out) { shard_backward(group, in, out, along); });
  check_call(group, part, shared, [&](auto& in, auto& out) { gather(group, in, out, along); });
  check_call(group, own, part_of(own, along, 0), [&](auto& in, auto& out) { gather_backward(group, in, out, along); });
  check_call(group, own, summed_part,
             [&](auto& in, auto& out) { gather_backward(group, in, out, along, ts::GatherGradient::reduce_scatter); });
  check_call(group, own, summed_part, [&](auto& in, auto& out) { reduce_scatter(group, in, out, along); });
  check_call(group, part, shared, [&](auto& in, auto& out) { reduce_scatter_backward(group, in, out, along); });
  check_call(group, part, joined_of(shared, along, 0), [&](auto& in, auto& out) { all_gather(group, in, out, along); });
  check_call(group, part, joined_of(shared, along, 0),
             [&](auto& in, auto& out) { all_gather_async(group, in, out, along).wait(); });
  check_call(group, joined_of(own, along, test::nan), summed_part,
             [&](auto& in, auto& out) { all_gather_backward(group, in, out, along); });
}

}  // namespace

RANKS_CASE("sharding and gathering work along any dimension, with any partition", "[collectives]") {
  const ts::Shape shape{5, 6, 9};
  for_each_group([&](const ts::Group& group) {
    for (const auto& [dim, dtype] : {std::pair(0, DType::f64), {1, DType::f32}, {-1, DType::c128}}) {
      for (const ts::Partition& partition : partitions_of(shape[dim])) {
        CAPTURE(dim, partition.count(0));
        check_gathering(group, shape, {dim, partition}, dtype);
      }
    }
    check_gathering(group, {0, 3}, {1, ts::Partition::padded(3, world_size())}, DType::f64);
  });
}

RANKS_CASE("all-reduce and broadcast work at any size, and in place", "[collectives]") {
  const int root = world_size() - 1;
  for_each_group([&](const ts::Group& group) {
    for (const auto& [shape, dtype] :
         {std::pair(ts::Shape{1}, DType::f32), {{7, 3}, DType::i64}, {{0, 2}, DType::f64}, {{23, 5, 29}, DType::c64}}) {
      CAPTURE(to_string(shape));
      const ts::Tensor own = data_of(world_rank(), shape, dtype);
      const ts::Tensor sum = sum_of_all(shape, dtype);
      check_call(group, own, sum, [&](auto& in, auto& out) { all_reduce(group, in, out); });
      check_call(group, own, sum, [&](auto& in, auto& out) { all_reduce_backward(group, in, out); });
      check_call(group, own, own,
                 [&](auto& in, auto& out) { all_reduce_backward(group, in, out, ts::ReduceGradient::identity); });
      check_call(group, own, data_of(root, shape, dtype), [&](auto& in, auto& out) {
        broadcast(group, world_rank() == root ? in : ts::ConstView(), out, root);
      });
      check_call(group, own, world_rank() == root ? ts::Tensor::copy_of(sum) : ts::Tensor(shape, dtype),
                 [&](auto& in, auto& out) { broadcast_backward(group, in, out, root); });
      ts::Tensor both = ts::Tensor::copy_of(own, group.device());
      all_reduce(group, both, both);
      CHECK(numbers(both) == numbers(sum));
      ts::copy(own, both);
      broadcast(group, both, both, root);
      CHECK(same_bits(both, data_of(root, shape, dtype)));
    }
  });
}

RANKS_CASE("a sum of any length has the bits of the one in rank order", "[collectives]") {
  const ts::Group group = world();
  const ts::Device device = group.device();
  for (const Index size : {3, 1001, 16'384, 20'000 * std::min(world_size(), 6)}) {
    CAPTURE(size);
    // Cheap to make for every rank, and of such different sizes that the order of the terms shows.
    const auto term = [](int rank, Index i) {
      return static_cast<float>((i * 7919 + Index{rank} * 104'729) % 1009 - 504) /
             static_cast<float>(3 + rank % 5 * 99);
    };
    ts::Tensor own({size}, DType::f32);
    ts::Tensor expected({size}, DType::f32);
    for (Index i = 0; i < size; ++i) {
      own.data<float>()[i] = term(world_rank(), i);
      float sum = term(0, i);
      for (int rank = 1; rank < world_size(); ++rank) sum += term(rank, i);
      expected.data<float>()[i] = sum;
    }
    ts::Tensor input = ts::Tensor::copy_of(own, device);
    ts::Tensor sum = filled(test::nan, {size}, DType::f32, device);
    all_reduce(group, input, sum);
    CHECK(same_bits(sum, expected));
    const ts::Sharding along{0, ts::Partition::balanced(size, world_size())};
    ts::Tensor part = filled(test::nan, {along.partition.count(world_rank())}, DType::f32, device);
    reduce_scatter(group, input, part, along);
    CHECK(same_bits(part, part_of(expected, along, 0)));
    CHECK(same_bits(input, own));
    all_reduce(group, input, input);
    CHECK(same_bits(input, expected));
  }
}

RANKS_CASE("long tensors travel in rounds, whichever ranks have gaps in theirs", "[collectives]") {
  const Index side = world_size();
  // What one rank sends to another is long enough to be lent, unless there are too many ranks to hold such tensors.
  const Index for_each_peer = side <= 8 ? 9000 : 16;
  ts::GroupOptions options = group_options();
  options.workspace_limit = 11 * for_each_peer * side;
  const ts::Shape shape{side, for_each_peer * side};
  const ts::Sharding rows{0, ts::Partition::balanced(shape[0], world_size())};
  const ts::Sharding columns{1, ts::Partition::balanced(shape[1], world_size())};
  const int root = world_size() / 2;
  // The ranks have different multiples of one tensor, so that none has to draw all the others'.
  const Numbers common = numbers(data_of(0, shape));
  const auto times = [&](Index factor) {
    Numbers values = common;
    for (double& value : values) value *= static_cast<double>(factor);
    return tensor(values, shape, DType::f64);
  };
  const auto of_rank = [&](Index rank) { return times((rank + 1) * (rank + 1)); };
  const ts::Tensor shared = of_rank(root);
  const ts::Tensor own = of_rank(world_rank());
  const ts::Tensor sum = times(side * (side + 1) * (2 * side + 1) / 6);
  std::vector<Index> messages;
  for (const ts::Group& group : {world(), world(options)}) {
    const auto check = [&](const ts::ConstView& input, const ts::ConstView& expected, const auto& call) {
      if (world_rank() == 1) return check_call(group, input, expected, call);
      const ts::Tensor source = ts::Tensor::copy_of(input, group.device());
      ts::Tensor target = filled(test::nan, expected.shape(), expected.dtype(), group.device());
      const ts::ConstView from = source;
      const ts::View to = target;
      call(from, to);
      CHECK(same_bits(target, expected));
    };
    check(own, shared, [&](auto& in, auto& out) { broadcast(group, in, out, root); });
    check(own, world_rank() == root ? ts::Tensor::copy_of(sum) : ts::Tensor(shape, DType::f64),
          [&](auto& in, auto& out) { broadcast_backward(group, in, out, root); });
    check(own, sum, [&](auto& in, auto& out) { all_reduce(group, in, out); });
    check(own, part_of(sum, rows, 0), [&](auto& in, auto& out) { reduce_scatter(group, in, out, rows); });
    check(part_of(shared, rows, 0), shared, [&](auto& in, auto& out) { all_gather(group, in, out, rows); });
    check(part_of(shared, rows, 0), part_of(shared, columns, 0),
          [&](auto& in, auto& out) { all_to_all(group, in, out, rows, columns); });
    ts::Profile profile;
    check(own, of_rank((world_rank() + side - 1) % side),
          [&](auto& in, auto& out) { ring_shift(group, in, out, 1, {.profile = &profile}); });
    messages.push_back(profile.messages_sent);
  }
  if (side > 1) CHECK(messages[1] > messages[0]);
}

RANKS_CASE("broadcast and all-reduce send few messages of a short tensor, and few bytes of a long one",
           "[collectives]") {
  const ts::Group group = world();
  const Index steps = std::bit_width(static_cast<unsigned>(world_size() - 1));
  for (const Index elements : {1, 8192, 100'000}) {
    ts::Tensor tensor = filled(1, {elements}, DType::f64, group.device());
    ts::Profile spread;
    ts::Profile summed;
    broadcast(group, tensor, tensor, 0, {.profile = &spread});
    all_reduce(group, tensor, tensor, {.profile = &summed});
    CAPTURE(elements);
    if (elements <= 8192) {
      CHECK(spread.messages_sent <= steps);
      CHECK(summed.messages_sent <= std::max<Index>(2 * steps, world_size() <= 4 ? 2 * (world_size() - 1) : 0));
    } else {
      CHECK(spread.bytes_sent <= elements * 8 * 2);
      CHECK(summed.bytes_sent <= elements * 8 * 2);
    }
  }
}

RANKS_CASE("a ring shift's rounds do not shrink as ranks are added", "[collectives]") {
  ts::GroupOptions options = group_options();
  options.workspace_limit = 16'000;
  const ts::Group group = world(options);
  ts::Tensor output({3000}, DType::f64, group.device());
  ts::Profile profile;
  ring_shift(group, filled(1, {3000}, DType::f64, group.device()), output, 1, {.profile = &profile});
  CHECK(profile.messages_sent == (world_size() > 1 ? 3 : 0));
}

RANKS_CASE("all-to-all moves the sharding to another dimension, and back", "[collectives]") {
  const ts::Tensor whole = data_of(0, {2, 11, 5, 3});
  for_each_group([&](const ts::Group& group) {
    for (const ts::Partition& sequence : partitions_of(11)) {
      for (const ts::Partition& heads : partitions_of(5)) {
        const ts::Sharding from{1, sequence};
        const ts::Sharding to{-2, heads};
        check_call(group, part_of(whole, from, test::nan), part_of(whole, to, 0),
                   [&](auto& in, auto& out) { all_to_all(group, in, out, from, to); });
        check_call(group, part_of(whole, to, test::nan), part_of(whole, from, 0),
                   [&](auto& in, auto& out) { all_to_all_backward(group, in, out, from, to); });
      }
    }
  });
}

RANKS_CASE("a ring shift passes uneven tensors on, and its backward passes them back", "[collectives]") {
  const auto held_by = [](int rank) { return data_of(rank, {Index{13} * rank, 2}); };
  for_each_group([&](const ts::Group& group) {
    for (const int shift : {1, -1, 0, 14}) {
      const int source = ((world_rank() - shift) % world_size() + world_size()) % world_size();
      check_call(group, held_by(world_rank()), held_by(source),
                 [&](auto& in, auto& out) { ring_shift(group, in, out, shift); });
      check_call(group, held_by(source), held_by(world_rank()),
                 [&](auto& in, auto& out) { ring_shift_backward(group, in, out, shift); });
    }
  });
}

RANKS_CASE("requests can be in flight together, with other collectives between", "[collectives]") {
  for_each_group([&](const ts::Group& group) {
    const ts::Sharding along{0, ts::Partition::balanced(301, world_size())};
    std::vector<ts::Tensor> parts;
    std::vector<ts::Tensor> wholes;
    std::vector<ts::Request> requests;
    for (int i = 0; i < 3; ++i) {
      parts.push_back(ts::Tensor::copy_of(part_of(data_of(i, {301}), along, 0), group.device()));
      wholes.push_back(filled(test::nan, {301}, DType::f64, group.device()));
      requests.push_back(all_gather_async(group, parts[i], wholes[i], along));
    }
    check_call(group, data_of(world_rank(), {9}), sum_of_all({9}),
               [&](auto& in, auto& out) { all_reduce(group, in, out); });
    requests[2].wait();
    requests[0].wait();
    requests[0].wait();
    requests.clear();
    for (int i = 0; i < 3; ++i) CHECK(same_bits(wholes[i], data_of(i, {301})));
  });
}

RANKS_CASE("ranks may wait for requests of many rounds in opposite orders", "[collectives]") {
  ts::GroupOptions options = group_options();
  options.workspace_limit = 1 << 14;
  const ts::Group group = world(options);
  const ts::Shape shape{Index{5000} * world_size()};
  const ts::Sharding along{0, ts::Partition::padded(shape[0], world_size())};
  std::vector<ts::Tensor> parts;
  std::vector<ts::Tensor> wholes;
  std::vector<ts::Request> requests;
  for (int i = 0; i < 2; ++i) {
    parts.emplace_back(ts::Shape{5000}, DType::f64, group.device());
    wholes.emplace_back(shape, DType::f64, group.device());
    ts::copy(data_of(i, shape).view().slice(0, Index{5000} * world_rank(), 5000), parts[i]);
    requests.push_back(all_gather_async(group, parts[i], wholes[i], along));
  }
  requests[world_rank() % 2].wait();
  requests[1 - world_rank() % 2].wait();
  for (int i = 0; i < 2; ++i) CHECK(same_bits(wholes[i], data_of(i, shape)));
}

RANKS_CASE("the gather's three gradient modes", "[two]") {
  const ts::Group group = world();
  const ts::Sharding along{0, ts::Partition::padded(2, 2)};
  const auto check_mode = [&](ts::GatherGradient mode, const Numbers& by_rank) {
    check_call(group, filled(1 + 2 * world_rank(), {2}), filled(by_rank[world_rank()], {1}),
               [&](auto& in, auto& out) { gather_backward(group, in, out, along, mode); });
  };
  check_mode(ts::GatherGradient::slice, {1, 3});
  check_mode(ts::GatherGradient::scaled_slice, {2, 6});
  check_mode(ts::GatherGradient::reduce_scatter, {4, 4});
}

RANKS_CASE("a collective's workspace stops at the limit, and is reused", "[memory]") {
  ts::GroupOptions options = group_options();
  options.workspace_limit = 1 << 16;
  const ts::Group group = world(options);
  ts::Tensor large = filled(1, {1 << 20});
  const std::size_t bytes = allocated_bytes();
  all_reduce(group, large, large);
  const std::size_t taken = allocated_bytes() - bytes;
  const std::size_t calls = allocation_count();
  all_reduce(group, large, large);
  const std::size_t later = allocation_count() - calls;
  CHECK(taken < 70'000);
  CHECK(later == 0);
  CHECK(numbers(large).back() == world_size() * world_size());
}

RANKS_CASE("a bad collective on one rank fails on all", "[faults]") {
  const ts::Group group = world();
  const bool faulty = world_rank() == 2;
  const ts::Sharding along{0, ts::Partition::balanced(8, 4)};
  ts::Tensor part({2, 4}, DType::f64, group.device());
  ts::Tensor other({2, 4}, DType::f64, group.device());
  ts::Tensor whole({8, 4}, DType::f64, group.device());
  const ts::View short_whole = whole.view().slice(0, 0, faulty ? 7 : 8);
  const ts::View narrow = part.view().slice(1, 0, faulty ? 3 : 4);
  CHECK_REFUSED_TOGETHER(gather(group, part, short_whole, along), shape_mismatch, "rank 2: whole", "[7, 4]", "[8, 4]");
  CHECK_REFUSED_TOGETHER(shard(group, whole, part, {faulty ? 2 : 0, along.partition}), invalid_argument, "dim is 2");
  CHECK_REFUSED_TOGETHER(
      reduce_scatter(group, whole, part, {0, faulty ? ts::Partition::from_counts({1, 3, 2, 2}) : along.partition}),
      ranks_disagree, "counts");
  CHECK_REFUSED_TOGETHER(all_gather(group, part, whole, {0, ts::Partition::balanced(8, faulty ? 2 : 4)}),
                         invalid_argument, "2 parts");
  CHECK_REFUSED_TOGETHER(
      gather_backward(group, whole, part, along, faulty ? ts::GatherGradient::scaled_slice : ts::GatherGradient::slice),
      ranks_disagree, "scaled_slice");
  CHECK_REFUSED_TOGETHER(all_reduce(group, narrow, narrow), ranks_disagree, "rank 2 has [2, 3]");
  CHECK_REFUSED_TOGETHER(all_reduce(group, whole.view().slice(0, 0, 2), whole.view().slice(0, faulty ? 1 : 2, 2)),
                         overlap, "rank 2");
  CHECK_REFUSED_TOGETHER(broadcast(group, part, part, faulty ? 4 : 0), invalid_argument, "root is 4");
  CHECK_REFUSED_TOGETHER(ring_shift(group, narrow, other), shape_mismatch, "rank 3: output", "[2, 3]");
  CHECK_REFUSED_TOGETHER(ring_shift(group, part, other, faulty ? 2 : 1), ranks_disagree, "shift");
  CHECK_REFUSED_TOGETHER(all_to_all(group, part, other, along, along), invalid_argument, "differ");
  ts::Request request = all_gather_async(group, part, short_whole, along);
  CHECK_REFUSED_TOGETHER(request.wait(), shape_mismatch, "rank 2: joined");
  check_call(group, data_of(world_rank(), {9}), sum_of_all({9}),
             [&](auto& in, auto& out) { all_reduce(group, in, out); });
}
