// A copy between arrays whose fastest dimensions differ.

HWY_BEFORE_NAMESPACE();
namespace tesseral::cpu::HWY_NAMESPACE {

template <class T>
void transpose_tile(const TransposedTile<T>& shared_tile) {
  const TransposedTile<T> tile = shared_tile;
  constexpr Index side = lanes<T>;
  if (tile.rows < side || tile.columns < side) {
    for (Index row = 0; row < tile.rows; ++row) {
      for (Index column = 0; column < tile.columns; ++column)
        std::memcpy(tile.to + row * tile.to_stride + column, tile.from + column * tile.from_stride + row, sizeof(T));
    }
    return;
  }
  // The last squares overlap those before them.
  for (Index next_row = 0; next_row < tile.rows; next_row += side) {
    const Index row = std::min(next_row, tile.rows - side);
    for (Index next_column = 0; next_column < tile.columns; next_column += side) {
      const Index column = std::min(next_column, tile.columns - side);
      const T* const from = tile.from + column * tile.from_stride + row;
      T* const to = tile.to + row * tile.to_stride + column;
      Vector<T> square[side];
      TESSERAL_UNROLL
      for (Index i = 0; i < side; ++i) {
        prefetch<Cache::second>(from + i * tile.from_stride + tile.from_ahead, 1);
        square[i] = load(from + i * tile.from_stride);
      }
      transpose<T>(square);
      TESSERAL_UNROLL
      for (Index i = 0; i < side; ++i) {
        prefetch<Cache::second>(to + i * tile.to_stride + tile.to_ahead, 1);
        store(square[i], to + i * tile.to_stride);
      }
    }
  }
}

inline void stream_layers(const RowLayers& shared_job) {
  const RowLayers job = shared_job;
  const hn::Full128<float> tag;
  for (Index layer = 0; layer < job.layers; ++layer) {
    auto* to = reinterpret_cast<float*>(job.to + layer * job.to_layer);
    for (Index row = 0; row < job.rows; ++row) {
      const auto* from = reinterpret_cast<const float*>(job.from + layer * job.from_layer + row * job.from_row);
      for (const float* const end = from + job.row_bytes / 4; from < end; from += 4, to += 4)
        hn::Stream(hn::LoadU(tag, from), tag, to);
    }
  }
  finish_streaming();
}

}  // namespace tesseral::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
