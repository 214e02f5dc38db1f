#pragma once

#include <array>
#include <vector>

#include "backend/transform_stages.hpp"

// The fused sums cut each order's table into square tiles: some degrees of one parity, by as many positions. An order's
// tiles are [parity][degree tile][position tile], and serve both directions. A *product* is one block's work: a few
// tiles of outputs of both parities, over the tiles of terms that are above rounding for them.

namespace tesseral::cuda {

/// The tiles of float32 sums. An entry is two halves.
inline constexpr int split_tile = 32;
inline constexpr int precise_tile = 16;
inline constexpr int most_product_tiles = 4;

/// Order 0 is summed in float64 even for float32 fields, which keeps their mean.
constexpr bool is_precise(DType dtype, Index order) { return dtype == DType::f64 || order == 0; }

struct alignas(16) OrderTiles {
  Index offset;  ///< In bytes, within its piece.
  int degree_tiles;
  int position_tiles;
};

struct alignas(16) Product {
  Index offset;  ///< Of its first output tile, for the even parity and the first tile of terms.
  int order;     ///< Among the rank's own.
  int is_precise;
  int parity_bytes;  ///< These three step through the table.
  int output_bytes;
  int term_bytes;
  int first_output;  ///< A tile, like the next.
  int first_term;
  int steps;  ///< The tiles of terms.
  /// Towards the degrees, each output tile's terms end here. Towards the rings, they start here.
  std::int16_t bounds[most_product_tiles];
};

/// Consecutive orders whose tables are in memory together.
struct TablePiece {
  Range orders;
  int most_positions = 0;
};

/// The products of one direction and one height of block.
struct ProductList {
  std::vector<Product> products;
  std::vector<int> piece_starts;
};

class TilePlan {
 public:
  TilePlan(const TransformPlan& plan, Family family, Index table_limit);

  /// For blocks of this many output tiles.
  ProductList products(Direction direction, int block_tiles) const;

  std::vector<OrderTiles> orders;
  /// With several, the tables do not fit their limit, and each is generated before its use.
  std::vector<TablePiece> pieces;
  Index table_bytes = 0;

 private:
  std::vector<bool> is_precise_;
  std::vector<std::vector<int>> reaches_;  ///< For each order and degree tile, the position tiles above rounding.
};

}  // namespace tesseral::cuda
