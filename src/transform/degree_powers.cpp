#include "transform/degree_powers.hpp"

#include <bit>

#include "comm/group_state.hpp"

namespace tesseral {

DegreePowers::DegreePowers(const Group& group, const DegreeTable& table)
    : group_(group),
      table_(table),
      capacity_(ceil_div(Index{1} << 16, table.degrees)),
      on_device_(state_of(group).backend->allocate(3 * capacity_ * table.degrees * Index{sizeof(std::uint64_t)})),
      largest_(std::make_shared<std::vector<std::uint64_t>>(capacity_ * table.degrees)),
      sums_(std::make_shared<std::vector<std::uint64_t>>(2 * capacity_ * table.degrees)) {}

void DegreePowers::find(const ConstView& coefficients, Range fields, Stream stream) {
  Backend& backend = *state_of(group_).backend;
  const Index count = fields.size() * table_.degrees;
  auto* largest = reinterpret_cast<std::uint64_t*>(on_device_.get());
  std::uint64_t* sums = largest + count;
  const auto combine = [&](std::uint64_t* own, const SharedWords& all, Index words, Combine how) {
    backend.copy({own, DType::i64, {words}, backend.device()}, {all->data(), DType::i64, {words}}, stream);
    backend.synchronize(stream);
    group_reduce(group_, all, words, how);
  };
  backend.sum_squares({table_, coefficients, fields, largest, nullptr}, stream);
  combine(largest, largest_, count, Combine::maximum);
  backend.copy({largest_->data(), DType::i64, {count}}, {largest, DType::i64, {count}, backend.device()}, stream);
  backend.sum_squares({table_, coefficients, fields, largest, sums}, stream);
  combine(sums, sums_, 2 * count, Combine::sum);
}

long double DegreePowers::at(Index field, Index degree) const {
  const Index index = field * table_.degrees + degree;
  const std::uint64_t largest = (*largest_)[index];
  if (!DegreeSquares::is_finite(largest)) return std::bit_cast<double>(largest);
  const long double fixed = static_cast<long double>((*sums_)[2 * index]) +
                            static_cast<long double>((*sums_)[2 * index + 1]) / DegreeSquares::word;
  return std::ldexp(fixed / DegreeSquares::word, 2 * DegreeSquares::exponent_of(largest));
}

}  // namespace tesseral
