#include "base/arithmetic.hpp"
#include "tesseral/detail/stand_in.hpp"

namespace tesseral::detail {

void pair_blocks(const View& blocked, Index first, const View& rows,
                 const std::function<void(const View&, const View&)>& visit) {
  const Index length = blocked.shape()[-1];
  const Index end = first + rows.shape()[-1];
  for (Index point = first; point < end;) {
    const Index count = std::min(end - point, length - point % length);
    const Index blocks = count < length ? 1 : (end - point) / length;
    const View part = rows.slice(-1, point - first, count);
    visit(blocked.slice(0, point / length, blocks).slice(-1, point % length, count),
          {part.data(), part.dtype(), Shape{blocks}.concat(part.shape()),
           Shape{count * part.strides()[-1]}.concat(part.strides()), part.device()});
    point += blocks * count;
  }
}

}  // namespace tesseral::detail
