#include "comm/agreement.hpp"

#include <bit>
#include <sstream>

#include "base/hash.hpp"
#include "comm/communicator.hpp"

namespace tesseral {
namespace {

struct Hasher {
  std::uint64_t hash;

  std::uint64_t operator()(Index value) const { return mix(hash, static_cast<std::uint64_t>(value)); }
  // Adding zero makes -0 equal to 0.
  std::uint64_t operator()(double value) const { return mix(hash, std::bit_cast<std::uint64_t>(value + 0.0)); }
  std::uint64_t operator()(std::string_view value) const { return mix(hash, value); }
  std::uint64_t operator()(const Shape& shape) const {
    std::uint64_t all = mix(hash, static_cast<std::uint64_t>(shape.size()));
    for (const Index value : shape) all = Hasher{all}(value);
    return all;
  }
};

/// The first rank on which `holds` is true.
int first_rank(Communicator& communicator, bool holds) {
  std::uint64_t from_end = holds ? communicator.size() - communicator.rank() : 0;
  communicator.maximize({&from_end, 1});
  return communicator.size() - static_cast<int>(from_end);
}

[[noreturn]] void throw_first_failure(Communicator& communicator, const std::optional<Error>& failure) {
  const int rank = first_rank(communicator, failure.has_value());
  const std::string report =
      communicator.text_of(rank, failure ? static_cast<char>(failure->status()) + std::string(failure->what()) : "");
  // The call's name travels in the report, since the ranks may be in different calls.
  const std::size_t colon = report.find(": ");
  fail(static_cast<Status>(report[0]), report.substr(1, colon), " rank ", rank, report.substr(colon));
}

/// Only two ranks' terms travel: those of rank 0, and of the first rank that differs from it.
[[noreturn]] void throw_disagreement(Communicator& communicator, const Terms& terms) {
  const std::string own = terms.describe();
  const std::string of_first = communicator.text_of(0, own);
  const int rank = first_rank(communicator, own != of_first);
  if (rank < communicator.size()) {
    std::istringstream first(of_first);
    std::istringstream other(communicator.text_of(rank, own));
    std::string call;
    std::string argument;
    std::string first_value;
    while (std::getline(first, argument, '\t') && std::getline(first, first_value)) {
      if (call.empty()) call = first_value;
      std::string other_value;
      std::getline(other, other_value, '\t');
      std::getline(other, other_value);
      if (first_value == other_value) continue;
      fail(Status::ranks_disagree, call, ": ranks disagree on ", argument, ": rank 0 has ", first_value, " and rank ",
           rank, " has ", other_value, "; it must be the same on all ranks");
    }
  }
  fail(Status::ranks_disagree, "the ranks passed different arguments");
}

}  // namespace

std::uint64_t Terms::hash() const {
  std::uint64_t all = 0;
  for (std::size_t i = 0; i < count_; ++i) all = std::visit(Hasher{all}, terms_[i].value);
  return all;
}

std::string Terms::describe() const {
  std::string lines;
  for (std::size_t i = 0; i < count_; ++i) {
    lines +=
        std::visit([&](const auto& value) { return text(terms_[i].argument, "\t", value, "\n"); }, terms_[i].value);
  }
  return lines;
}

void settle(Communicator* communicator, const char* call, const Terms& terms, const std::optional<Error>& failure) {
  std::optional<Error> named;
  if (failure) named.emplace(failure->status(), text(call, ": ", failure->what()));
  if (communicator == nullptr || communicator->size() == 1) {
    if (named) throw Error(*named);
    return;
  }
  // All hashes are equal exactly when the largest is the complement of the largest complement.
  const std::uint64_t hash = terms.hash();
  std::array<std::uint64_t, 4> votes{failure ? 1U : 0U, hash, ~hash,
                                     communicator->take_confirmation_request() ? 1U : 0U};
  communicator->maximize(votes);
  if (votes[0] != 0) throw_first_failure(*communicator, named);
  if (votes[1] != ~votes[2]) throw_disagreement(*communicator, terms);
  if (votes[3] != 0) communicator->maximize({});
}

}  // namespace tesseral
