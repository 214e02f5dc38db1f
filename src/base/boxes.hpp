#pragma once

#include "base/arithmetic.hpp"
#include "tesseral/view.hpp"

namespace tesseral {

inline Index elements_of(const ConstView& view) { return view.present() ? view.shape().elements() : 0; }

inline Shape with_extent(Shape shape, int dim, Index extent) {
  shape[dim] = extent;
  return shape;
}

/// The entries `range` along one dimension.
template <class AnyView>
AnyView slice_of(const AnyView& view, int dim, Range range) {
  return view.slice(dim, range.begin, range.size());
}

/// Covers some elements of a view, numbered row-major, with a few sub-views in that order.
template <class AnyView, class Visit>
void for_each_box(const AnyView& view, Range elements, const Visit& visit) {
  if (elements.empty()) return;
  if (elements.size() == view.shape().elements()) return visit(view);
  const Index inner = view.shape().elements() / view.shape()[0];
  const Range whole{ceil_div(elements.begin, inner), elements.end / inner};
  const auto within = [&](Index entry) {
    const Range part = elements.intersect({entry * inner, (entry + 1) * inner});
    for_each_box(view.select(0, entry), {part.begin - entry * inner, part.end - entry * inner}, visit);
  };
  if (elements.begin % inner != 0) within(whole.begin - 1);
  if (!whole.empty()) visit(slice_of(view, 0, whole));
  if (elements.end % inner != 0 && whole.end >= whole.begin) within(whole.end);
}

}  // namespace tesseral
