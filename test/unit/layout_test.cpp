#include <random>
#include <set>

#include "base/overlap.hpp"
#include "comm/thread_count.hpp"
#include "layout/layout_form.hpp"
#include "support/arrays.hpp"
#include "support/catch.hpp"

using namespace test;

namespace {

std::vector<Index> counts_of(const ts::Partition& partition) {
  std::vector<Index> counts(partition.parts());
  for (int part = 0; part < partition.parts(); ++part) counts[part] = partition.count(part);
  return counts;
}

std::multiset<Index> words_of(const ts::ConstView& view, const float* base) {
  std::multiset<Index> words;
  const Index width = size_of(view.dtype()) / 4;
  for (Index flat = 0; flat < view.shape().elements(); ++flat) {
    Index offset = 0;
    Index rest = flat;
    for (int dim = 0; dim < view.ndim(); rest /= view.shape()[dim++])
      offset += rest % view.shape()[dim] * view.strides()[dim];
    for (Index word = 0; word < width; ++word)
      words.insert(static_cast<const float*>(view.data()) - base + offset * width + word);
  }
  return words;
}

}  // namespace

TEST_CASE("partitions pad, balance or follow the caller's counts", "[layout]") {
  const ts::Partition padded = ts::Partition::padded(5, 4);
  CHECK(counts_of(padded) == std::vector<Index>{2, 2, 1, 0});
  CHECK(padded.stored(3) == 2);
  CHECK(padded.offset(3) == 5);
  CHECK(counts_of(ts::Partition::balanced(5, 4)) == std::vector<Index>{2, 1, 1, 1});
  CHECK(ts::Partition::balanced(5, 4).stored(3) == 1);
  const ts::Partition given = ts::Partition::from_counts({0, 3, 0, 2});
  CHECK(given.extent() == 5);
  CHECK(given.owner(0) == 1);
  CHECK(given.owner(3) == 3);
  CHECK_REFUSED(ts::Partition::from_counts({2, -1}), invalid_argument, "count is -1");
  CHECK_REFUSED(ts::Partition::padded(5, 0), invalid_argument, "parts is 0");
  CHECK_REFUSED(padded.count(4), invalid_argument, "part is 4");
}

TEST_CASE("a packed array is the order-major triangle", "[layout]") {
  const ts::RealSHT sht(ts::Grid::gauss(8, 16), ts::Spectrum::trapezoidal(7, 5),
                        {.layout = ts::SpectralLayout::packed});
  CHECK(sht.coefficient_layout().global_shape() == ts::Shape{33});
  for (const ts::OrderRun& run : sht.coefficient_layout().orders())
    CHECK(run.offset == run.order * (15 - run.order) / 2 + run.order);
  const auto dealt = layout_by_level(ts::Spectrum::triangular(1279), 16, 3, 4);
  CHECK(dealt.orders()[0].order == 1);
  CHECK(dealt.orders()[1].order == 30);
  CHECK(dealt.levels(137).offset[0] == 46);
  for (int rank = 0; rank < 48; ++rank) CHECK(dealt.block(rank).count[0] == 1280 * 1281 / 2 / 16);
}

TEST_CASE("the overlap test agrees with listing every element", "[layout]") {
  std::vector<float> memory(4000);
  std::mt19937 engine(3);
  const auto draw = [&](int low, int high) { return std::uniform_int_distribution<Index>(low, high)(engine); };
  const auto random_view = [&] {
    return ts::ConstView(&memory[2000 + draw(-30, 30)], draw(0, 1) == 0 ? DType::f32 : DType::c64,
                         {draw(1, 3), draw(0, 4), draw(1, 4)}, {draw(-40, 40), draw(-12, 12), draw(-3, 3)});
  };
  std::array<int, 2> overlapping{};
  for (int trial = 0; trial < 5000; ++trial) {
    const ts::ConstView a = random_view();
    const ts::ConstView b = random_view();
    const std::multiset<Index> first = words_of(a, memory.data());
    const bool shared =
        std::ranges::any_of(words_of(b, memory.data()), [&](Index word) { return first.contains(word); });
    REQUIRE(may_overlap(a, b) == shared);
    REQUIRE(may_repeat_elements(a) == (std::set(first.begin(), first.end()).size() < first.size()));
    ++overlapping.at(shared ? 1 : 0);
  }
  CHECK(std::ranges::min(overlapping) > 500);
}

TEST_CASE("large interleaved views do not count as overlapping", "[layout]") {
  const double origin = 0;
  const ts::ConstView all(&origin, {137, 2, 1280, 2560});
  CHECK_FALSE(may_overlap(all.select(1, 0), all.select(1, 1)));
  CHECK_FALSE(may_overlap(all.slice(3, 0, 1280), all.slice(3, 1280, 1280)));
  CHECK(may_overlap(all.slice(3, 0, 1281), all.slice(3, 1280, 1280)));
}

TEST_CASE("ranks on a node share its CPUs", "[layout]") {
  CHECK(ts::fair_thread_count("11111111", {"11111111"}, 64) == 8);
  CHECK(ts::fair_thread_count("11111111", {"11111111"}, 3) == 3);
  CHECK(ts::fair_thread_count("111111", {"111111", "111111", "111111"}, 64) == 2);
  CHECK(ts::fair_thread_count("00001111", {"1111", "00001111"}, 64) == 4);
  CHECK(ts::fair_thread_count("11", {"11", "11", "11", "11"}, 64) == 1);
}
