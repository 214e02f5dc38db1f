#pragma once

#include <cstdint>
#include <vector>

namespace tesseral {

/// What the ranks' small reductions work on. Their sums and maxima are exact, so no mesh changes a bit of them.
using Words = std::vector<std::uint64_t>;

enum class Combine { maximum, sum };

}  // namespace tesseral
