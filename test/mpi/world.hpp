#pragma once

#include <array>
#include <cstring>
#include <vector>

#include "mpi/launcher.hpp"
#include "support/catch.hpp"
#include "support/transforms.hpp"
#include "tesseral/mpi.hpp"

// Tests here use CHECK and not REQUIRE, since a rank that left a test early would strand the others.

namespace test {

int world_rank();
int world_size();
/// Without the library, like the next one.
void barrier();

/// Every rank's number.
template <class Number>
std::vector<Number> of_all_ranks(Number own) {
  std::uint64_t own_word = 0;
  std::memcpy(&own_word, &own, sizeof(own));
  std::vector<Number> all;
  for (const std::uint64_t word : launcher().all_gather(own_word)) std::memcpy(&all.emplace_back(), &word, sizeof(own));
  return all;
}

/// The test device, a short timeout, and the transport in TESSERAL_TEST_TRANSPORT: nccl, mpi, or lending for MPI with
/// lend_arrays.
ts::GroupOptions group_options();
/// A new group of all ranks.
ts::Group world(const ts::GroupOptions& options = group_options());

/// Every H x W with as many ranks as the launch. Of 64, it is only the square, since each rank makes a serial run.
std::vector<std::array<int, 2>> mesh_shapes();
ts::Mesh mesh_of(const std::array<int, 2>& shape, const ts::Group& group = world());

/// Whether all ranks have this text.
bool same_on_all_ranks(const std::string& text);

/// The same bits on the CPU, and the same to rounding on a GPU.
bool matches_serial(const ts::ConstView& actual, const ts::ConstView& expected);

/// This rank's block of whole fields that every rank has, cut out by hand, with `padding` in the padding.
/// Whole coefficients are [..., l, m] for a packed layout too. `levels` replaces those that the layout deals to this
/// rank.
ts::Tensor block_of(const ts::ConstView& whole, const ts::Layout& layout, double padding, ts::Device device,
                    const std::optional<std::vector<Index>>& levels = {});

/// Uneven on purpose, with an empty part where there are three or more.
ts::Partition lopsided(Index extent, int parts);

/// Each rank compares its own block of every operation with a serial run's, padding included. The input's padding and
/// the whole output start as NaN.
template <class Sht>
void check_serial_bits(Sht& sht, const ts::Shape& fields);

/// Calls `body` with each mesh of all ranks.
void for_each_mesh(const std::function<void(const ts::Mesh&)>& body);

}  // namespace test

/// A test case that every rank runs, as a process or as a thread. One that calls MPI itself has the tag [mpi].
#define RANKS_CASE(...) RANKS_CASE_NUMBERED(__COUNTER__, __VA_ARGS__)
#define RANKS_CASE_NUMBERED(number, ...) RANKS_CASE_NAMED(number, __VA_ARGS__)
#define RANKS_CASE_NAMED(number, ...)                                     \
  static void on_each_rank_##number();                                    \
  TEST_CASE(__VA_ARGS__) { test::launcher().run(on_each_rank_##number); } \
  static void on_each_rank_##number()

/// CHECK_REFUSED, with the same message on every rank.
#define CHECK_REFUSED_TOGETHER(call, status_name, ...)                    \
  do {                                                                    \
    const test::Outcome shared = test::outcome_of([&] { (void)(call); }); \
    INFO(ts::name(shared.status) << ": " << shared.message);              \
    CHECK(shared.is(ts::Status::status_name, {__VA_ARGS__}));             \
    CHECK(test::same_on_all_ranks(shared.message));                       \
  } while (false)
