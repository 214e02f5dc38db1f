#include "comm/relayed_sum.hpp"

#include <bit>

#include "backend/copies.hpp"
#include "base/float_mode.hpp"
#include "comm/stage_timer.hpp"

namespace tesseral {

RelayedSum::RelayedSum(const Group& group, Range ranks, const ConstView& input, const View& sum,
                       const Execution& execution)
    : backend_(*state_of(group).backend),
      staging_(state_of(group).staging()),
      input_(input),
      sum_(sum),
      execution_(execution),
      first_rank_(ranks.begin),
      position_(group.rank() - ranks.begin),
      size_(ranks.size()),
      padded_size_(static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(size_)))),
      is_tiny_(size_ * elements_of(sum) * size_of(sum.dtype()) <= Index{64} << 10),
      row_elements_(is_tiny_ ? elements_of(sum) : ceil_div(elements_of(sum), size_)) {}

/// Calls `move(elements, memory)` for the tensor's two runs in the rows: from this rank's share on, and before it.
template <class Move>
void RelayedSum::for_each_run(const Move& move) const {
  const Index own = std::min(position_ * row_elements_, elements_of(sum_));
  move(Range{own, elements_of(sum_)}, staging_.data());
  move(Range{0, own}, staging_.data() + row_offset(size_ - position_));
}

/// Sends rows to the rank `steps` ahead, and gets as many from the one as far behind.
void RelayedSum::trade(Index steps, Index sent_row, Index received_row, Index rows) const {
  staging_.send(static_cast<int>(first_rank_ + ahead(steps)), {row_offset(sent_row)}, row_offset(rows));
  staging_.receive(static_cast<int>(first_rank_ + ahead(-steps)), {row_offset(received_row)}, row_offset(rows));
  staging_.start(execution_);
  staging_.finish(execution_);
}

/// Row i travels i ranks ahead, one bit of i at a time.
void RelayedSum::all_to_all() const {
  const Index leaving = padded_size_;
  const Index arriving = padded_size_ + padded_size_ / 2;
  for (Index bit = 1; bit < size_; bit *= 2) {
    const View with_bit =
        staging_.view(0, sum_.dtype(), {padded_size_ / (2 * bit), 2, bit * row_elements_}).select(1, 1);
    const Index rows = size_ / (2 * bit) * bit + std::max<Index>(0, size_ % (2 * bit) - bit);
    pack(backend_, with_bit, {0, rows * row_elements_}, staging_.data() + row_offset(leaving), execution_.stream);
    trade(bit, leaving, arriving, rows);
    unpack(backend_, staging_.data() + row_offset(arriving), with_bit, {0, rows * row_elements_}, execution_.stream);
  }
}

/// Row i becomes row 0 of the rank i ahead. Each step doubles the rows that a rank has.
void RelayedSum::all_gather() const {
  for (Index held = 1; held < size_; held *= 2) trade(-held, 0, held, std::min(held, size_ - held));
}

/// Adds the rows in rank order into row 0, if row i is the term of the rank i * `direction` ahead.
void RelayedSum::add_rows(Index direction) const {
  const ConstView rows(row(direction > 0 ? 0 : size_ - 1).data(), sum_.dtype(), {size_, row_elements_},
                       {direction * row_elements_, 1}, backend_.device());
  backend_.sum_rows(rows, (direction > 0 ? size_ : size_ - 1) - position_, row(0), execution_.stream);
}

void RelayedSum::run() const {
  const DefaultFloatMode mode;
  StageTimer timer(backend_, execution_);
  const Stream stream = execution_.stream;
  staging_.use_on(stream);
  if (is_tiny_) {
    pack(backend_, input_, {0, row_elements_}, staging_.data(), stream);
    all_gather();
    add_rows(1);
    unpack(backend_, staging_.data(), sum_, {0, row_elements_}, stream);
  } else {
    // The last shares may be short or empty.
    backend_.zero(staging_.view(0, sum_.dtype(), {size_ * row_elements_}), stream);
    for_each_run([&](Range elements, std::byte* rows) { pack(backend_, input_, elements, rows, stream); });
    all_to_all();
    add_rows(-1);
    all_gather();
    for_each_run([&](Range elements, const std::byte* rows) { unpack(backend_, rows, sum_, elements, stream); });
  }
  timer.charge(&Profile::exchange);
}

}  // namespace tesseral
