#include "comm/communicator.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <new>
#include <thread>

#include "base/arithmetic.hpp"
#include "base/fail.hpp"
#include "base/process.hpp"
#include "base/waiting.hpp"
#include "comm/agreement.hpp"

namespace tesseral {
namespace {

// A text travels as a record of words: its length, and then its bytes. Where all other ranks have zeros, the maxima
// over the ranks are that record.

Index record_words(std::uint64_t longest_text) { return 1 + ceil_div(static_cast<Index>(longest_text), 8); }

void write_record(std::string_view text, std::uint64_t* record) {
  record[0] = text.size();
  text.copy(reinterpret_cast<char*>(record + 1), text.size());
}

std::string_view read_record(const std::uint64_t* record) {
  return {reinterpret_cast<const char*>(record + 1), record[0]};
}

}  // namespace

Communicator::Communicator(double timeout) : timeout_(timeout), fork_generation_(fork_generation()) {}

void Communicator::set_place(int rank, int size) {
  rank_ = rank;
  size_ = size;
}

bool Communicator::is_at_rest() const { return retired_by_ == Status::ok && fork_generation_ == fork_generation(); }

void Communicator::check_usable() const {
  if (retired_by_ != Status::ok) fail(retired_by_, "the group was retired by an earlier failure (", retired_by_, ")");
  if (fork_generation_ != fork_generation())
    fail(Status::communication, "the group belongs to the parent of this forked process; a child can only work alone");
  if (is_asking_host_)
    fail(Status::communication, "a signal handler used the group while another call on it was waiting for a rank");
  check_running();
}

void Communicator::keep_for_good(const std::shared_ptr<void>& object) noexcept {
  // A reference that is never destroyed, made without allocating.
  alignas(std::shared_ptr<void>) std::array<std::byte, sizeof(std::shared_ptr<void>)> forgotten{};
  new (forgotten.data()) std::shared_ptr<void>(object);
}

void Communicator::retire(Status cause, const std::shared_ptr<void>& memory) noexcept {
  if (retired_by_ == Status::ok) retired_by_ = cause;
  keep_for_good(memory);
}

void Communicator::give_up(Status status, const std::string& cause, const MessageMemory& memory) {
  retire(status, memory.owned);
  if (!memory.is_partly_lent) fail(status, cause, "; the group is retired, and the program should abort");
  std::fprintf(stderr,
               "tesseral: rank %d: %s, in the middle of a collective. Its messages lie in the caller's arrays and "
               "cannot be cancelled, so the program ends here.\n",
               rank_, cause.c_str());
  abort_job(status);
  std::abort();
}

void Communicator::start(Batch& batch, Channel channel, std::span<const Transfer> sends,
                         std::span<const Transfer> receives, const MessageMemory& memory) {
  check_usable();
  try {
    batch.start(channel, sends, receives);
  } catch (const std::exception& fault) {
    give_up(Status::communication, fault.what(), memory);
  }
}

void Communicator::wait(Batch& batch, const MessageMemory& memory) {
  // Past this, the rank that is awaited may need this core.
  constexpr double spin_seconds = 2e-5;
  constexpr double patience = 0.05;
  Waiting clock;
  while (true) {
    // A host's test() can run signal handlers too.
    is_asking_host_ = true;
    bool is_done = false;
    try {
      is_done = batch.test(patience);
    } catch (const std::exception& fault) {
      is_asking_host_ = false;
      give_up(Status::communication, fault.what(), memory);
    }
    // With lent memory, ending the wait would end the program. All ranks are in the call then, so it is short.
    const bool is_interrupted = !is_done && !memory.is_partly_lent && clock.is_interrupted();
    is_asking_host_ = false;
    if (is_done) return;
    if (is_interrupted) give_up(Status::communication, "the wait for another rank was interrupted", memory);
    const double waited = clock.seconds();
    if (waited > timeout_)
      give_up(Status::timeout, text("another rank did not arrive within the timeout of ", timeout_, " s"), memory);
    if (waited > spin_seconds) std::this_thread::yield();
  }
}

void Communicator::maximize(std::span<std::uint64_t> values) {
  check_usable();
  // Always four, so that ranks in different calls still post matching reductions.
  small_->maxima.fill(0);
  std::ranges::copy(values, small_->maxima.begin());
  reduce_words(small_->maxima, Combine::maximum, {small_});
  std::copy_n(small_->maxima.begin(), values.size(), values.begin());
}

void Communicator::reduce(const std::shared_ptr<Words>& words, Index count, Combine how) {
  check_usable();
  reduce_words(std::span(*words).first(count), how, {words});
}

std::vector<std::string> Communicator::gather_all(std::string_view own, const char* call) {
  std::uint64_t longest = own.size();
  maximize({&longest, 1});
  const Index record = record_words(longest);
  std::shared_ptr<Words> records;
  std::vector<std::string> texts;
  agree(this, call, [&](Terms&) {
    records = std::make_shared<Words>(record * size_);
    texts.assign(size_, std::string(longest, '\0'));
  });
  write_record(own, records->data() + record * rank_);
  reduce(records, record * size_, Combine::maximum);
  for (int rank = 0; rank < size_; ++rank) texts[rank] = read_record(records->data() + record * rank);
  return texts;
}

std::string Communicator::text_of(int rank, std::string_view own) {
  std::uint64_t length = rank == rank_ ? own.size() : 0;
  maximize({&length, 1});
  const auto record = std::make_shared<Words>(record_words(length));
  if (rank == rank_) write_record(own, record->data());
  reduce(record, std::ssize(*record), Combine::maximum);
  return std::string(read_record(record->data()));
}

Shape Communicator::pass_on(const Shape& shape, int to, int from) {
  check_usable();
  small_->sent = shape;
  const Transfer send{to, reinterpret_cast<std::byte*>(&small_->sent), sizeof(Shape)};
  const Transfer receive{from, reinterpret_cast<std::byte*>(&small_->received), sizeof(Shape)};
  start(control_batch(), Channel::control, {&send, 1}, {&receive, 1}, {small_});
  wait(control_batch(), {small_});
  return small_->received;
}

std::shared_ptr<Communicator> Communicator::split_by(std::optional<int> color, int key) {
  std::shared_ptr<Communicator> part;
  agree(this, "split", [&](Terms&) {
    part = make_part();
    request_confirmation();
  });
  join(*part, color, key);
  return part;
}

}  // namespace tesseral
