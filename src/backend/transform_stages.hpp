#pragma once

#include <cstddef>
#include <vector>

#include "backend/block_array.hpp"
#include "backend/stream.hpp"
#include "schedule/chunks.hpp"
#include "schedule/schedule.hpp"
#include "tesseral/view.hpp"

namespace tesseral {

/// The diagonal factors around the Legendre sums. They are all that tells an operation from the other one's adjoint.
struct Scaling {
  std::vector<double> pair;
  std::vector<double> degree;
  std::vector<double> order;
  std::array<double, 2> component{1, 1};  ///< For the vorticity and the divergence.
  /// Whether the problem's resampling takes the place of `pair`, on the orders that it covers.
  bool resamples = false;
};

struct TransformPlan {
  const Problem& problem;
  const Schedule& schedule;
  const std::vector<Scaling>& scalings;
  int threads = 1;
  Index table_limit = 0;
};

/// Every stage is a linear map, and runs either as itself or as its transpose.
enum class Direction { to_coefficients, to_grid };

struct LegendreSums {
  Index fields = 0;      ///< Counting each component.
  bool singles = false;  ///< See Chunk.
  int scaling = 0;       ///< An index into the plan's scalings.
};

/// The arithmetic and the copies of one rank's transform. The schedule says where everything lies in the buffers.
class TransformStages {
 public:
  /// Stages may read this far past the end of a buffer.
  static constexpr Index slack_bytes = 256;

  TransformStages() = default;
  TransformStages(const TransformStages&) = delete;
  TransformStages& operator=(const TransformStages&) = delete;
  virtual ~TransformStages() = default;

  virtual ChunkPolicy chunk_policy() const = 0;
  /// The tables and scratch space held.
  virtual Index bytes() const = 0;
  /// Device memory that a stage needs while it runs, for up to this many fields.
  virtual Index scratch_bytes(Index /*fields*/) const { return 0; }
  virtual void use_scratch(std::byte* /*scratch*/) {}

  /// Between the caller's grid block and the pieces that other ranks of `team` transform.
  virtual void move_grid(Direction direction, int team, const BlockFields& grid, std::byte* pieces, Stream stream) = 0;
  /// Between whole rings and their orders: F_m = sum over k of f_k exp(-i m phi_k).
  virtual void transform_rings(Direction direction, const BlockFields& grid, std::byte* pieces, std::byte* fourier,
                               Stream stream) = 0;
  /// Between the latitudes and the degrees of this rank's orders.
  virtual void transform_orders(Direction direction, const LegendreSums& sums, std::byte* fourier, std::byte* spectral,
                                Stream stream) = 0;
  /// Between what `team` computes and the caller's coefficient block, whose other entries are written as zeros.
  virtual void move_coefficients(Direction direction, int team, const BlockFields& coefficients, std::byte* spectral,
                                 Stream stream) = 0;
};

}  // namespace tesseral
