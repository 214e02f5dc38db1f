#pragma once

#include <vector>

#include "backend/backend.hpp"
#include "tesseral/detail/stand_in.hpp"
#include "transform/chunk_arrays.hpp"

namespace tesseral {

/// Keeps the Legendre sums of all chunks of a synthesis on the host, so that a visitor sees each order with all its
/// series at once.
class HeldOrders {
 public:
  HeldOrders(Backend& backend, const Problem& problem, const Schedule& schedule, const Scaling& synthesis);

  /// Allocates for a call in which the own team has `own_fields` of each set. It belongs in the call's agreement.
  void prepare(const detail::OrderVisitor& visitor, std::span<const SetArguments> sets,
               std::span<const Index> own_fields);
  /// Takes a chunk's orders out of its Fourier buffer.
  void hold(const Chunk& chunk, const std::byte* fourier, Stream stream);
  /// After all chunks are held.
  void visit_all();
  /// Puts them back, in the order in which they were held.
  void release(const Chunk& chunk, std::byte* fourier, Stream stream);

 private:
  /// Neighbouring series of a chunk that are neighbours for the visitor too.
  struct HeldRun {
    Index chunk_start;  ///< The series of the chunks before its own.
    Index chunk_series;
    SeriesRun series;
    Index column;  ///< The visitor's.
  };

  View held_part(const Chunk& chunk);
  template <bool Shows, class T>
  void move_order(const OwnOrder& order);
  template <class T>
  void check_polar_rings(Index order) const;

  Backend& backend_;
  const Problem& problem_;
  const Schedule& schedule_;
  const Scaling& synthesis_;
  Range reals_;  ///< What the own orders take of the Fourier buffer, for each series.
  const detail::OrderVisitor* visitor_ = nullptr;
  std::span<const SetArguments> sets_;
  std::vector<Index> first_columns_;  ///< By kind of series, and then by set.
  std::vector<HeldRun> runs_;
  std::vector<std::byte> numbers_;
  Index series_done_ = 0;
};

}  // namespace tesseral
