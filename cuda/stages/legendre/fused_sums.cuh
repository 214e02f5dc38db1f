#pragma once

#include "stages/legendre/legendre_functions.cuh"
#include "stages/legendre/sums_kernel.cuh"

namespace tesseral::cuda {

template <class T>
struct GenerateTiles {
  TESSERAL_DEVICE void operator()(Index position, Index in_piece, Index /*z*/) const {
    const int order = first_order + static_cast<int>(in_piece);
    if (sizeof(T) == 8 || (has_order_zero && order == 0)) {
      generate<Doubles>(order, static_cast<int>(position));
    } else {
      generate<SplitHalves>(order, static_cast<int>(position));
    }
  }

  template <class Arithmetic>
  TESSERAL_DEVICE void generate(int order, int position) const {
    constexpr int tile = Arithmetic::tile;
    const OrderTiles own = look_up(tiles + order);
    if (position >= own.position_tiles * tile) return;
    functions.for_each_degree(order, position, 2 * own.degree_tiles * tile, [&](int i, double value) {
      const int number = (i % 2 * own.degree_tiles + i / 2 / tile) * own.position_tiles + position / tile;
      Arithmetic::put(table + own.offset + Index{number} * Arithmetic::tile_bytes, i / 2 % tile, position % tile,
                      value);
    });
  }

  LegendreFunctions functions;
  const OrderTiles* tiles;
  std::byte* table;
  int first_order;
  bool has_order_zero;
};

/// The sums of all of a rank's orders in one launch, on tensor cores.
template <class T>
class FusedSums final : public FamilySums<T> {
  /// With few series the table is most of the traffic, and all warps must share in it.
  using Narrow = BlockShape<1, 1>;
  using Wide = std::conditional_t<sizeof(T) == 4, BlockShape<4, 2>, BlockShape<2, 2>>;

 public:
  FusedSums(const TransformPlan& plan, Family family, Index table_limit)
      : FusedSums(plan, family, TilePlan(plan, family, table_limit)) {}

  Index bytes() const override {
    Index total = table_bytes_ + tiles_.bytes() + (recurrences_ ? recurrences_->bytes() : 0);
    for (const Products& list : products_) total += list.products.bytes();
    return total;
  }

  void run(Direction direction, const OrderRows<T>& rows, bool allow_tf32, std::byte* /*scratch*/,
           Stream stream) const override {
    with_direction(direction, [&](auto to_degrees) {
      const auto run_with = [&](auto is_rough) {
        if (rows.series > Narrow::series && SumOrders<T, Wide, to_degrees(), is_rough()>::shared_bytes <= shared_limit_)
          return run_as<Wide, to_degrees(), is_rough()>(rows, stream);
        run_as<Narrow, to_degrees(), is_rough()>(rows, stream);
      };
      if (allow_tf32) return run_with(std::bool_constant<sizeof(T) == 4>());
      run_with(std::false_type());
    });
  }

 private:
  struct Products {
    DeviceTable<Product> products;
    std::vector<int> piece_starts;
  };

  FusedSums(const TransformPlan& plan, Family family, const TilePlan& tiles)
      : pieces_(tiles.pieces),
        has_order_zero_(plan.schedule.orders.front().order == 0),
        shared_limit_(shared_memory_limit()),
        table_bytes_(tiles.table_bytes),
        table_(allocate_device(table_bytes_)),
        tiles_(tiles.orders),
        recurrences_(std::in_place, plan, family) {
    for (const int block_tiles : {int{Narrow::tiles}, int{Wide::tiles}}) {
      for (const Direction direction : {Direction::to_grid, Direction::to_coefficients}) {
        ProductList list = tiles.products(direction, block_tiles);
        products_.push_back({DeviceTable(list.products), std::move(list.piece_starts)});
      }
    }
    if (pieces_.size() > 1) return;
    generate(pieces_.front(), nullptr);
    check(cudaStreamSynchronize(nullptr), "cudaStreamSynchronize");
    recurrences_.reset();
  }

  void generate(const TablePiece& piece, Stream stream) const {
    for_each_index(stream, {piece.most_positions, piece.orders.size()}, Warp::row,
                   GenerateTiles<T>{recurrences_->functions(), tiles_.data(), table_.get(),
                                    static_cast<int>(piece.orders.begin), has_order_zero_});
  }

  template <class Shape, bool ToDegrees, bool IsRough>
  void run_as(const OrderRows<T>& rows, Stream stream) const {
    using Kernel = SumOrders<T, Shape, ToDegrees, IsRough>;
    const Products& list = products_[(std::is_same_v<Shape, Wide> ? 2 : 0) + (ToDegrees ? 1 : 0)];
    const auto series_blocks = static_cast<unsigned>(ceil_div(rows.series, Shape::series));
    const bool moves_packs =
        rows.series % Pack<T>::size == 0 && rows.fourier.has_whole_packs() && rows.degrees.has_whole_packs();
    for (std::size_t i = 0; i < pieces_.size(); ++i) {
      if (recurrences_) generate(pieces_[i], stream);
      constexpr Index most_products = 65535;
      for_each_batch(list.piece_starts[i + 1] - list.piece_starts[i], most_products, [&](Range batch) {
        launch(stream, {dim3(series_blocks, static_cast<unsigned>(batch.size())), Shape::threads, Kernel::shared_bytes},
               Kernel{{rows, list.products.data() + list.piece_starts[i] + batch.begin, table_.get(), moves_packs}});
      });
    }
  }

  std::vector<TablePiece> pieces_;
  bool has_order_zero_;
  int shared_limit_;
  Index table_bytes_;
  Memory table_;
  DeviceTable<OrderTiles> tiles_;
  std::optional<Recurrences> recurrences_;  ///< Kept if each call generates the tables.
  std::vector<Products> products_;          ///< [narrow, wide][to the rings, to the degrees]
};

}  // namespace tesseral::cuda
