#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "tesseral/shape.hpp"

// The butterfly algorithm (Michielssen and Boag 1996; O'Neil, Woolfe and Rokhlin 2010).
//
// In one order's matrix of positions x steps, the rank of a block depends only on its area. So on half of the
// positions, two neighbouring groups of functions are spanned by a skeleton of about as many as one group has, and the
// coefficients of the others fold into the skeleton's. Repeating that leaves small dense blocks.
//
// The result is a list of products on numbered rows, each of which holds one number for every field. Run backward and
// transposed, the same list is the exact adjoint.

namespace tesseral::cpu {

class FunctionMatrix;
struct Kernels;

/// Rows from `first_output` on = matrix x the rows listed as inputs, plus the skeleton's rows if there is one.
struct Product {
  std::int32_t first_output = 0;
  std::int32_t outputs = 0;
  std::int32_t inputs = 0;
  bool has_skeleton = false;
};

/// A row that a product reads. The transpose writes it, and adds to what is in `added_to`: the row itself, or the row
/// of zeros if nothing has been written to it yet.
struct ListedRow {
  std::uint16_t row = 0;
  std::uint16_t added_to = 0;
};

/// The sum of one parity. Its rows are the steps, the positions, the skeletons' coefficients, and last a row of zeros.
template <class T>
struct ProductList {
  std::vector<Product> products;
  /// For each product in turn, the numbers of its input rows, and then those of its skeleton's.
  std::vector<ListedRow> listed_rows;
  std::vector<T> matrices;  ///< For each product in turn, [output][input].
  Index steps = 0;
  Index rows = 0;
};

template <class T>
struct Butterfly {
  Index bytes() const;
  Index terms() const { return std::ssize(parities[0].matrices) + std::ssize(parities[1].matrices); }

  std::array<ProductList<T>, 2> parities;
};

template <class T>
Butterfly<T> make_butterfly(const FunctionMatrix& matrix, const Kernels& kernels);

/// The same list without any skeleton: the plain sum, from stored functions.
template <class T>
Butterfly<T> make_dense_products(const FunctionMatrix& matrix, const Kernels& kernels);

/// A little more than the bytes of such a butterfly, without making it.
template <class T>
Index estimate_butterfly_bytes(Index positions, Index degrees);

}  // namespace tesseral::cpu
