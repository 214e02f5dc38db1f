// The Legendre sums of many fields by a butterfly's products, with vectors across fields.
//
// The work space is [parity][panel][row], where a row of a panel is a vector of fields' real and imaginary parts.

HWY_BEFORE_NAMESPACE();
namespace tesseral::cpu::HWY_NAMESPACE {

/// Part of one product: some outputs towards the latitudes, and some inputs the other way.
template <class T>
struct ProductTile {
  const T* matrix;
  Index inputs;  ///< The length of the matrix's rows.
  Index terms;
  const ListedRow* listed;    ///< The inputs' rows.
  const ListedRow* skeleton;  ///< Null if there is none.
  Index first_output;
};

/// Two streams that are fetched a little with every term: the matrices, and the next order's fields.
struct Fetching {
  static constexpr Index field_pace = 8;

  HWY_INLINE void advance(Index panels) {
    prefetch<Cache::second>(matrices, 1);
    prefetch<Cache::second>(fields, 1);
    matrices += panels * matrix_pace;
    fields += panels * field_pace;
  }

  const char* matrices;
  Index matrix_pace;
  const char* fields;
};

/// With 32 registers, two panels share each number of a matrix.
constexpr Index panels_at_once = registers / 16;

template <Index Rows, Index Count, class T>
HWY_INLINE void tile_to_latitudes(const ProductTile<T>& tile, T* panel, Index panel_size, Fetching& fetching) {
  ComplexVector<T> sums[Rows][Count];
  const T* rows[Rows];
  TESSERAL_UNROLL
  for (Index r = 0; r < Rows; ++r) {
    TESSERAL_UNROLL
    for (Index p = 0; p < Count; ++p) {
      sums[r][p] = tile.skeleton != nullptr ? ComplexVector<T>::at(panel + p * panel_size, tile.skeleton[r].row)
                                            : ComplexVector<T>{zeros<T>(), zeros<T>()};
    }
    rows[r] = tile.matrix + r * tile.inputs;
  }
  for (Index k = 0; k < tile.terms; ++k) {
    ComplexVector<T> values[Count];
    TESSERAL_UNROLL
    for (Index p = 0; p < Count; ++p) values[p] = ComplexVector<T>::at(panel + p * panel_size, tile.listed[k].row);
    TESSERAL_UNROLL
    for (Index i = 0; i < Rows * Count; ++i)
      sums[i / Count][i % Count] = sums[i / Count][i % Count].plus(rows[i / Count][k], values[i % Count]);
    fetching.advance(Count);
  }
  TESSERAL_UNROLL
  for (Index i = 0; i < Rows * Count; ++i)
    sums[i / Count][i % Count].put(panel + i % Count * panel_size, tile.first_output + i / Count);
}

/// The sum starts from zero and is added at the end, which keeps the rounding down.
template <Index Rows, Index Count, class T>
HWY_INLINE void tile_to_degrees(const ProductTile<T>& tile, T* panel, Index panel_size, Fetching& fetching) {
  ComplexVector<T> sums[Rows][Count];
  TESSERAL_UNROLL
  for (Index i = 0; i < Rows * Count; ++i) sums[i / Count][i % Count] = {zeros<T>(), zeros<T>()};
  const T* factors = tile.matrix;
  for (Index k = tile.first_output, end = k + tile.terms; k < end; ++k, factors += tile.inputs) {
    ComplexVector<T> values[Count];
    TESSERAL_UNROLL
    for (Index p = 0; p < Count; ++p) values[p] = ComplexVector<T>::at(panel + p * panel_size, k);
    TESSERAL_UNROLL
    for (Index i = 0; i < Rows * Count; ++i)
      sums[i / Count][i % Count] = sums[i / Count][i % Count].plus(factors[i / Count], values[i % Count]);
    fetching.advance(Count);
  }
  TESSERAL_UNROLL
  for (Index i = 0; i < Rows * Count; ++i) {
    T* own = panel + i % Count * panel_size;
    const ListedRow listed = tile.listed[i / Count];
    (sums[i / Count][i % Count] + ComplexVector<T>::at(own, listed.added_to)).put(own, listed.row);
  }
}

template <class T>
struct Panels {
  HWY_INLINE Panels(const OrderJob<T>& job, const Butterfly<T>& butterfly, T* work)
      : count(ceil_div(job.fields, lanes<T>)),
        size(2 * lanes<T> * panel_rows(std::max(butterfly.parities[0].rows, butterfly.parities[1].rows))),
        data(work) {}
  HWY_INLINE T* operator()(Index parity, Index panel) const { return data + (parity * count + panel) * size; }

  Index count;
  Index size;
  T* data;
};

/// Runs one parity's products, and meanwhile fetches the matrices that follow and the next order's fields.
template <bool ToDegrees, class T>
class ProductRunner {
 public:
  HWY_INLINE ProductRunner(const Panels<T>& panels, Index parity, Lookahead<T>& lookahead)
      : first_panel_(panels(parity, 0)), panels_(panels), lookahead_(lookahead) {}

  HWY_INLINE void run(const ProductList<T>& list) {
    const Index count = std::ssize(list.products);
    const T* matrix = list.matrices.data() + (ToDegrees ? list.matrices.size() : 0);
    const ListedRow* listed = list.listed_rows.data() + (ToDegrees ? list.listed_rows.size() : 0);
    const char* start = reinterpret_cast<const char*>(matrix);
    fetched_ = start + fetch_distance;
    const Index first_bytes = std::min(std::abs(fetch_distance), std::ssize(list.matrices) * Index{sizeof(T)});
    prefetch<Cache::second>(ToDegrees ? start - first_bytes : start, first_bytes);
    for (Index i = 0; i < count; ++i) {
      const Product product = list.products[ToDegrees ? count - 1 - i : i];
      const Index numbers = Index{product.outputs} * product.inputs;
      const Index rows = product.inputs + (product.has_skeleton ? product.outputs : 0);
      matrix -= ToDegrees ? numbers : 0;
      listed -= ToDegrees ? rows : 0;
      run_product(product, matrix, listed);
      matrix += ToDegrees ? 0 : numbers;
      listed += ToDegrees ? 0 : rows;
    }
  }

 private:
  /// In bytes. The transpose takes the products from the last, and its first tile touches all of a matrix.
  static constexpr Index fetch_distance = ToDegrees ? -(28 << 10) : 8 << 10;

  HWY_INLINE void run_product(const Product& product, const T* matrix, const ListedRow* listed) {
    const ListedRow* skeleton = product.has_skeleton ? listed + product.inputs : nullptr;
    Index left = ToDegrees ? product.inputs : product.outputs;
    const Index terms = ceil_div(left, product_rows) * (ToDegrees ? product.outputs : product.inputs) * panels_.count;
    const char* goal =
        reinterpret_cast<const char*>(matrix + (ToDegrees ? 0 : product.outputs * product.inputs)) + fetch_distance;
    pace_ = terms > 0 ? static_cast<std::int32_t>(goal - fetched_) / static_cast<std::int32_t>(terms) : 0;
    for (Index first = 0; left > 0;) {
      // Fewer than four rows would wait for their own sums.
      const Index rows = left <= product_rows ? left : (left < product_rows + 4 ? (left + 1) / 2 : product_rows);
      if constexpr (ToDegrees) {
        run_tile(rows,
                 {matrix + first, product.inputs, product.outputs, listed + first, nullptr, product.first_output});
      } else {
        run_tile(rows, {matrix + first * product.inputs, product.inputs, product.inputs, listed,
                        skeleton != nullptr ? skeleton + first : nullptr, product.first_output + first});
      }
      first += rows;
      left -= rows;
    }
    if (!ToDegrees || skeleton == nullptr) return;
    for (T *panel = first_panel_, *end = panel + panels_.count * panels_.size; panel < end; panel += panels_.size) {
      for (Index r = 0; r < product.outputs; ++r) {
        (ComplexVector<T>::at(panel, skeleton[r].added_to) + ComplexVector<T>::at(panel, product.first_output + r))
            .put(panel, skeleton[r].row);
      }
    }
  }

  template <Index Rows = product_rows>
  HWY_INLINE void run_tile(Index rows, const ProductTile<T>& tile) {
    if constexpr (Rows > 1) {
      if (rows < Rows) return run_tile<Rows - 1>(rows, tile);
    }
    run_panels<Rows>(tile);
  }

  template <Index Rows>
  HWY_NOINLINE void run_panels(const ProductTile<T>& shared_tile) {
    const ProductTile<T> tile = shared_tile;
    Fetching fetching{fetched_, pace_, lookahead_.take(tile.terms * panels_.count * Fetching::field_pace)};
    const auto run = [&](auto count, Index first) HWY_ATTR {
      T* panel = first_panel_ + first * panels_.size;
      if constexpr (ToDegrees) {
        tile_to_degrees<Rows, count>(tile, panel, panels_.size, fetching);
      } else {
        tile_to_latitudes<Rows, count>(tile, panel, panels_.size, fetching);
      }
    };
    Index first = 0;
    for (; first + panels_at_once <= panels_.count; first += panels_at_once)
      run(std::integral_constant<Index, panels_at_once>(), first);
    if constexpr (panels_at_once > 1) {
      if (first < panels_.count) run(std::integral_constant<Index, 1>(), first);
    }
    fetched_ = fetching.matrices;
  }

  T* first_panel_;
  Panels<T> panels_;
  Lookahead<T>& lookahead_;
  Index pace_ = 0;
  const char* fetched_ = nullptr;
};

/// Calls `visit(row, field, factor, numbers)` for each degree and panel.
template <class T, class Visit>
HWY_INLINE void for_each_coefficient(const OrderJob<T>& job, const Panels<T>& panels, const Visit& visit) {
  const Index stride = job.spectral_stride;
  for (const DegreeRun& run : job.runs) {
    T* numbers = job.spectral + run.offset * stride;
    for (Index l = run.degrees.begin; l < run.degrees.end; ++l, numbers += 2 * stride) {
      const Index i = l - job.table.order;
      const auto factor = static_cast<T>(job.degree_factors[l] * job.order_factor);
      for (Index panel = 0; panel < panels.count; ++panel)
        visit(panels(i % 2, panel) + 2 * (i / 2) * lanes<T>, panel * lanes<T>, factor, numbers);
    }
  }
}

/// Calls `visit(even, odd, field, weight, north, south)` for each position and panel.
template <class T, class Visit>
HWY_INLINE void for_each_ring_pair(const OrderJob<T>& job, const Butterfly<T>& butterfly, const Panels<T>& panels,
                                   const Visit& visit) {
  T* even = panels(0, 0) + 2 * butterfly.parities[0].steps * lanes<T>;
  T* odd = panels(1, 0) + 2 * butterfly.parities[1].steps * lanes<T>;
  const Index size = panels.size;
  for (Index at = 0, end = job.table.positions(); at < end; ++at, even += 2 * lanes<T>, odd += 2 * lanes<T>) {
    const RingAddress<T> north = job.scratch.north[at];
    const RingAddress<T> south = job.scratch.south[at];
    const auto weight = static_cast<T>(job.even_weights[at]);
    for (Index panel = 0; panel < panels.count; ++panel)
      visit(even + panel * size, odd + panel * size, panel * lanes<T>, weight, north, south);
  }
}

template <class T>
void butterfly_to_degrees(const OrderJob<T>& job, const Butterfly<T>& butterfly, T* work) {
  const Panels<T> panels(job, butterfly, work);
  const Index fields = job.fields;
  T nothing[max_chunk_fields] = {};
  locate_rings(job, nothing);
  for_each_ring_pair(job, butterfly, panels,
                     [](T* even, T* odd, Index field, T weight, RingAddress<T> north, RingAddress<T> south) HWY_ATTR {
                       const ComplexVector<T> northern{load(north.real + field), load(north.imaginary + field)};
                       const ComplexVector<T> southern{load(south.real + field), load(south.imaginary + field)};
                       ((northern + southern) * weight).put(even, 0);
                       ((northern - southern) * weight).put(odd, 0);
                     });
  Lookahead<T> lookahead(job);
  for (const Index parity : {0, 1}) {
    const ProductList<T>& list = butterfly.parities[parity];
    for (Index panel = 0; panel < panels.count; ++panel)
      ComplexVector<T>{zeros<T>(), zeros<T>()}.put(panels(parity, panel), list.rows - 1);
    ProductRunner<true, T>(panels, parity, lookahead).run(list);
  }
  const SpectralLanes<T> spectral(job.spectral_stride);
  for_each_coefficient(job, panels, [&](const T* row, Index field, T factor, T* numbers) HWY_ATTR {
    spectral.set(ComplexVector<T>::at(row, 0) * factor, numbers, field, fields - field);
  });
}

template <class T>
void butterfly_to_latitudes(const OrderJob<T>& job, const Butterfly<T>& butterfly, T* work) {
  const Panels<T> panels(job, butterfly, work);
  const Index fields = job.fields;
  const SpectralLanes<T> spectral(job.spectral_stride);
  for_each_coefficient(job, panels, [&](T* row, Index field, T factor, const T* numbers) HWY_ATTR {
    (spectral.get(numbers, field, fields - field) * factor).put(row, 0);
  });
  Lookahead<T> lookahead(job);
  for (const Index parity : {0, 1}) ProductRunner<false, T>(panels, parity, lookahead).run(butterfly.parities[parity]);
  T discarded[max_chunk_fields];
  locate_rings(job, discarded);
  for_each_ring_pair(job, butterfly, panels,
                     [=](T* even, T* odd, Index field, T weight, RingAddress<T> north, RingAddress<T> south) HWY_ATTR {
                       const auto write = [&](ComplexVector<T> value, RingAddress<T> ring) HWY_ATTR {
                         store_first(value.re, Tag<T>(), ring.real + field, fields - field);
                         store_first(value.im, Tag<T>(), ring.imaginary + field, fields - field);
                       };
                       const ComplexVector<T> same = ComplexVector<T>::at(even, 0) * weight;
                       const ComplexVector<T> opposite = ComplexVector<T>::at(odd, 0) * weight;
                       write(same + opposite, north);
                       write(same - opposite, south);
                     });
}

}  // namespace tesseral::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
