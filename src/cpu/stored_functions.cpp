#include "cpu/stored_functions.hpp"

#include "cpu/function_matrix.hpp"

namespace tesseral::cpu {
namespace {

/// `function(parity, output, term)` is 0 past the last output.
template <class T, class Function>
StoredSums<T> store_sums(Index outputs, Index terms, Index lanes, const Function& function) {
  constexpr Index parities = stored_parities<T>;
  StoredSums<T> sums;
  Index size = 0;
  for (Index first = 0; first < outputs; first += 2 * lanes) {
    Strip strip{first, outputs - first > lanes ? 2 : 1, {0, terms}, size};
    const auto is_negligible = [&](Index term) {
      for (Index output = first; output < first + strip.vectors * lanes; ++output) {
        if (function(0, output, term) != 0 || function(parities - 1, output, term) != 0) return false;
      }
      return true;
    };
    while (!strip.terms.empty() && is_negligible(strip.terms.begin)) ++strip.terms.begin;
    while (!strip.terms.empty() && is_negligible(strip.terms.end - 1)) --strip.terms.end;
    size += strip.terms.size() * parities * strip.vectors * lanes;
    sums.strips.push_back(strip);
  }
  sums.values = AlignedArray<T>(size);
  T* value = sums.values.data();
  for (const Strip& strip : sums.strips) {
    for (Index row = parities * strip.terms.begin; row < parities * strip.terms.end; ++row) {
      for (Index i = 0; i < strip.vectors * lanes; ++i)
        *value++ = static_cast<T>(function(row % parities, strip.first_output + i, row / parities));
    }
  }
  return sums;
}

}  // namespace

template <class T>
StoredFunctions<T>::StoredFunctions(const FunctionMatrix& matrix, Index lanes) {
  if (stored_parities<T> == 1) find_double_steps(matrix.table(), double_steps);
  const auto function = [&](Index parity, Index step, Index position) {
    if (step >= matrix.steps(0) || position >= matrix.positions()) return 0.0;
    if (stored_parities<T> == 2) return matrix.function(parity, step)[position];
    return matrix.function(1, step)[position] / double_steps[step].size;
  };
  to_degrees = store_sums<T>(matrix.steps(0), matrix.positions(), lanes, function);
  to_latitudes =
      store_sums<T>(matrix.positions(), matrix.steps(0), lanes,
                    [&](Index parity, Index position, Index step) { return function(parity, step, position); });
}

template struct StoredFunctions<float>;
template struct StoredFunctions<double>;

}  // namespace tesseral::cpu
