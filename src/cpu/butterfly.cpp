#include "cpu/butterfly.hpp"

#include <cmath>
#include <utility>

#include "cpu/function_matrix.hpp"

namespace tesseral::cpu {
namespace {

/// A function, and the row that holds its coefficient.
struct Column {
  std::int32_t step;
  std::int32_t row;
};
using Bundle = std::vector<Column>;

template <class T>
class Factorizer {
 public:
  Factorizer(const FunctionMatrix& matrix, Index parity, const Kernels& kernels)
      : matrix_(matrix), parity_(parity), steps_(matrix.steps(parity)), kernels_(kernels) {}

  ProductList<T> make(bool folds) {
    strip_size_ = folds ? 24 : 60;
    std::vector<Bundle> bundles(ceil_div(steps_, bundle_size));
    for (Index i = 0; i < std::ssize(bundles); ++i) {
      const Range steps = Range{0, steps_}.share(i, std::ssize(bundles));
      for (auto step = static_cast<std::int32_t>(steps.begin); step < steps.end; ++step)
        bundles[i].push_back({step, step});
    }
    list_.steps = steps_;
    list_.rows = steps_ + matrix_.positions();
    if (folds) {
      add_halves({0, matrix_.positions()}, bundles, list_.rows);
    } else {
      add_dense({0, matrix_.positions()}, bundles);
    }
    for (const Product& product : list_.products)
      list_.rows = std::max<Index>(list_.rows, product.first_output + product.outputs);
    mark_first_writes(static_cast<std::uint16_t>(list_.rows++));
    list_.products.shrink_to_fit();
    list_.listed_rows.shrink_to_fit();
    list_.matrices.shrink_to_fit();
    // The kernels count addresses from it even if it is empty.
    list_.matrices.reserve(1);
    return std::move(list_);
  }

 private:
  static constexpr bool is_single = sizeof(T) == 4;
  static constexpr Index bundle_size = is_single ? 20 : 28;
  /// The root mean square, over some positions, of what may be dropped of an orthonormal function.
  static constexpr double tolerance = is_single ? 1.2e-7 : 1.2e-13;
  /// Rows have 16-bit numbers.
  static constexpr Index max_rows = 65'000;

  /// In multiply-adds. Each row also has to be loaded or stored.
  static Index cost_of(Index outputs, Index inputs) { return outputs * inputs + 2 * (outputs + inputs); }

  /// Appends the products that sum the bundles on some positions, and returns their cost. Rows from `free_row` on are
  /// unused.
  Index add_halves(Range positions, const std::vector<Bundle>& bundles, Index free_row) {
    const Index middle = std::min(positions.end, positions.begin + round_up(positions.size() / 2, product_rows));
    const Index first = add_cheaper({positions.begin, middle}, bundles, free_row);
    return first + add_cheaper({middle, positions.end}, bundles, free_row);
  }

  Index add_cheaper(Range positions, const std::vector<Bundle>& bundles, Index free_row) {
    Index dense = 0;
    for_each_strip(positions, bundles,
                   [&](Range strip, const Bundle& kept) { dense += cost_of(strip.size(), std::ssize(kept)); });
    if (positions.size() > bundle_size && free_row + steps_ < max_rows) {
      const std::array sizes{list_.products.size(), list_.listed_rows.size(), list_.matrices.size()};
      Index cost = 0;
      std::vector<Bundle> skeletons;
      for (std::size_t i = 0; i < bundles.size(); i += 2) {
        Bundle joined = bundles[i];
        if (i + 1 < bundles.size()) joined.insert(joined.end(), bundles[i + 1].begin(), bundles[i + 1].end());
        skeletons.push_back(add_skeleton(positions, std::move(joined), free_row, cost));
      }
      if (cost < dense) cost += add_halves(positions, skeletons, free_row);
      if (cost < dense) return cost;
      list_.products.resize(sizes[0]);
      list_.listed_rows.resize(sizes[1]);
      list_.matrices.resize(sizes[2]);
    }
    add_dense(positions, bundles);
    return dense;
  }

  void add_dense(Range positions, const std::vector<Bundle>& bundles) {
    for_each_strip(positions, bundles, [&](Range strip, const Bundle& kept) {
      add_product(steps_ + strip.begin, strip.size(), kept, {});
      for (Index position = strip.begin; position < strip.end; ++position) {
        for (const Column& column : kept) list_.matrices.push_back(static_cast<T>(function(column)[position]));
      }
    });
  }

  /// Follows the transpose, so that it need clear no row beforehand. A row that it would read unwritten gets zeros from
  /// a product without outputs.
  void mark_first_writes(std::uint16_t zeros) {
    std::vector<Product> products = std::exchange(list_.products, {});
    std::ranges::reverse(products);
    const std::vector<ListedRow> listed = std::exchange(list_.listed_rows, {});
    std::vector<bool> is_written(list_.rows);
    const auto clear_unwritten = [&](Range rows) {
      const std::size_t before = list_.listed_rows.size();
      for (Index row = rows.begin; row < rows.end; ++row) {
        if (!is_written[row]) list_.listed_rows.push_back({static_cast<std::uint16_t>(row), zeros});
        is_written[row] = false;
      }
      const auto count = static_cast<std::int32_t>(list_.listed_rows.size() - before);
      if (count > 0) list_.products.push_back({0, 0, count, false});
    };
    auto next = listed.rbegin();
    for (const Product& product : products) {
      if (product.has_skeleton) clear_unwritten({product.first_output, product.first_output + product.outputs});
      list_.products.push_back(product);
      for (Index i = 0; i < product.inputs + (product.has_skeleton ? product.outputs : 0); ++i, ++next) {
        list_.listed_rows.push_back({next->row, is_written[next->row] ? next->row : zeros});
        is_written[next->row] = true;
      }
    }
    clear_unwritten({0, steps_});
    std::ranges::reverse(list_.products);
    std::ranges::reverse(list_.listed_rows);
  }

  const double* function(const Column& column) const { return matrix_.function(parity_, column.step); }
  bool matters_on(const Column& column, Range positions) const {
    return std::any_of(function(column) + positions.begin, function(column) + positions.end,
                       [](double value) { return std::abs(value) > tolerance / 4; });
  }

  template <class Visit>
  void for_each_strip(Range positions, const std::vector<Bundle>& bundles, const Visit& visit) const {
    const Index strips = ceil_div(positions.size(), strip_size_ + product_rows);
    const Range tiles{0, ceil_div(positions.size(), product_rows)};
    Bundle kept;
    for (Index i = 0; i < strips; ++i) {
      const Range own = tiles.share(i, strips);
      const Range strip =
          positions.intersect({positions.begin + own.begin * product_rows, positions.begin + own.end * product_rows});
      kept.clear();
      for (const Bundle& bundle : bundles)
        std::ranges::copy_if(bundle, std::back_inserter(kept),
                             [&](const Column& column) { return matters_on(column, strip); });
      visit(strip, kept);
    }
  }

  void add_product(Index first_output, Index outputs, std::span<const Column> inputs,
                   std::span<const Column> skeleton) {
    list_.products.push_back({static_cast<std::int32_t>(first_output), static_cast<std::int32_t>(outputs),
                              static_cast<std::int32_t>(inputs.size()), !skeleton.empty()});
    for (const Column& column : inputs) list_.listed_rows.push_back({static_cast<std::uint16_t>(column.row)});
    for (const Column& column : skeleton) list_.listed_rows.push_back({static_cast<std::uint16_t>(column.row)});
  }

  /// Finds the columns that span the others on some positions, and appends the product that folds those into them.
  Bundle add_skeleton(Range positions, Bundle columns, Index& free_row, Index& cost) {
    std::erase_if(columns, [&](const Column& column) { return !matters_on(column, positions); });
    const Index count = std::ssize(columns);
    const Index length = round_up(positions.size(), qr_length_unit);
    block_.assign(count * length, 0);
    for (Index i = 0; i < count; ++i)
      std::copy_n(function(columns[i]) + positions.begin, positions.size(), &block_[i * length]);
    triangle_.assign(count * count, 0);
    norms_.resize(count);
    pivots_.resize(count);
    const Index rank = kernels_.pivoted_qr({block_.data(), length, count,
                                            tolerance * tolerance * static_cast<double>(positions.size()),
                                            triangle_.data(), norms_.data(), pivots_.data()});
    const Index others = count - rank;
    // So few columns would cost more to fold than they save.
    if (rank > 0 && others < 3) return columns;
    Bundle sorted(count);
    for (Index i = 0; i < count; ++i) sorted[i] = columns[pivots_[i]];
    if (rank > 0) {
      add_product(free_row, rank, std::span(sorted).subspan(rank), std::span(sorted).first(rank));
      add_interpolation(rank, count);
      cost += cost_of(rank, others) + 2 * rank;
    }
    sorted.resize(rank);
    for (Column& column : sorted) column.row = static_cast<std::int32_t>(free_row++);
    return sorted;
  }

  /// With the triangle [R S], the other columns are the skeleton times R^-1 S.
  void add_interpolation(Index rank, Index count) {
    const Index others = count - rank;
    block_.resize(rank * others);
    for (Index i = rank - 1; i >= 0; --i) {
      const double* row = &triangle_[i * count];
      double* solved = &block_[i * others];
      for (Index j = 0; j < others; ++j) solved[j] = row[pivots_[rank + j]];
      for (Index k = i + 1; k < rank; ++k) {
        const double factor = row[pivots_[k]];
        for (Index j = 0; j < others; ++j) solved[j] -= factor * block_[k * others + j];
      }
      for (Index j = 0; j < others; ++j) solved[j] /= row[pivots_[i]];
    }
    for (const double value : block_) list_.matrices.push_back(static_cast<T>(value));
  }

  const FunctionMatrix& matrix_;
  Index parity_;
  Index steps_;
  const Kernels& kernels_;
  /// The positions of one dense product. Fewer would skip more of what is negligible, in shorter sums.
  Index strip_size_ = 0;
  ProductList<T> list_;
  std::vector<double> block_;
  std::vector<double> triangle_;
  std::vector<double> norms_;
  std::vector<std::int32_t> pivots_;
};

}  // namespace

template <class T>
Index Butterfly<T>::bytes() const {
  std::size_t total = 0;
  for (const ProductList<T>& list : parities) {
    total += list.products.size() * sizeof(Product) + list.listed_rows.size() * sizeof(ListedRow) +
             list.matrices.size() * sizeof(T);
  }
  return static_cast<Index>(total);
}

template <class T>
Butterfly<T> make_butterfly(const FunctionMatrix& matrix, const Kernels& kernels) {
  return {{Factorizer<T>(matrix, 0, kernels).make(true), Factorizer<T>(matrix, 1, kernels).make(true)}};
}

template <class T>
Butterfly<T> make_dense_products(const FunctionMatrix& matrix, const Kernels& kernels) {
  return {{Factorizer<T>(matrix, 0, kernels).make(false), Factorizer<T>(matrix, 1, kernels).make(false)}};
}

template <class T>
Index estimate_butterfly_bytes(Index positions, Index degrees) {
  const auto dense = static_cast<double>(positions * degrees);
  // A fit to the lowest orders, which are the largest, up to T1400.
  const double terms = std::min(dense, (sizeof(T) == 4 ? 18 : 24) * std::pow(dense, 0.73));
  return static_cast<Index>(terms) * Index{sizeof(T)};
}

template struct Butterfly<float>;
template struct Butterfly<double>;
template Butterfly<float> make_butterfly(const FunctionMatrix&, const Kernels&);
template Butterfly<double> make_butterfly(const FunctionMatrix&, const Kernels&);
template Butterfly<float> make_dense_products(const FunctionMatrix&, const Kernels&);
template Butterfly<double> make_dense_products(const FunctionMatrix&, const Kernels&);
template Index estimate_butterfly_bytes<float>(Index, Index);
template Index estimate_butterfly_bytes<double>(Index, Index);

}  // namespace tesseral::cpu
