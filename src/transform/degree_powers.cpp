#include "transform/degree_powers.hpp"

#include <bit>
#include <limits>

#include "comm/group_state.hpp"

namespace tesseral {

DegreePowers::DegreePowers(const Group& group, const DegreeTable& table)
    : group_(group),
      table_(table),
      capacity_(ceil_div(Index{1} << 16, table.degrees)),
      on_device_(state_of(group).backend->allocate(4 * capacity_ * table.degrees * Index{sizeof(std::uint64_t)})),
      largest_(std::make_shared<std::vector<std::uint64_t>>(2 * capacity_ * table.degrees)),
      sums_(std::make_shared<std::vector<std::uint64_t>>(2 * capacity_ * table.degrees)) {}

void DegreePowers::find(const ConstView& coefficients, const ConstView* other, Range fields, Stream stream) {
  Backend& backend = *state_of(group_).backend;
  const Index count = fields.size() * table_.degrees;
  auto* largest = reinterpret_cast<std::uint64_t*>(on_device_.get());
  to_other_ = other != nullptr ? count : 0;
  const Index maxima = count + to_other_;
  std::uint64_t* sums = largest + maxima;
  const auto combine = [&](std::uint64_t* own, const SharedWords& all, Index words, Combine how) {
    backend.copy({own, DType::i64, {words}, backend.device()}, {all->data(), DType::i64, {words}}, stream);
    backend.synchronize(stream);
    group_reduce(group_, all, words, how);
  };
  backend.sum_products({table_, coefficients, nullptr, fields, largest, nullptr}, stream);
  if (other != nullptr) backend.sum_products({table_, *other, nullptr, fields, largest + count, nullptr}, stream);
  combine(largest, largest_, maxima, Combine::maximum);
  backend.copy({largest_->data(), DType::i64, {maxima}}, {largest, DType::i64, {maxima}, backend.device()}, stream);
  backend.sum_products({table_, coefficients, other, fields, largest, sums}, stream);
  combine(sums, sums_, 2 * count, Combine::sum);
}

long double DegreePowers::at(Index field, Index degree) const {
  const Index index = field * table_.degrees + degree;
  const std::uint64_t of_a = (*largest_)[index];
  const std::uint64_t of_b = (*largest_)[index + to_other_];
  // An infinite product's sign is not known.
  if (!DegreeProducts::is_finite(of_a) || !DegreeProducts::is_finite(of_b))
    return to_other_ == 0 ? std::bit_cast<double>(of_a) : std::numeric_limits<double>::quiet_NaN();
  const auto word = [&](Index i) { return static_cast<long double>(static_cast<std::int64_t>((*sums_)[i])); };
  // In halves, since the power of the largest doubles is no double.
  const auto half_unit = [](std::uint64_t bits) {
    return DegreeProducts::power_of_two(DegreeProducts::exponent_of(bits) - 1);
  };
  const long double fixed = word(2 * index) + word(2 * index + 1) * (1 / DegreeProducts::word);
  return fixed * (4 / DegreeProducts::word) * half_unit(of_a) * half_unit(of_b);
}

}  // namespace tesseral
