#pragma once

#include "backend/backend.hpp"
#include "base/boxes.hpp"

namespace tesseral {

/// Host numbers on the back end's device. Returns when they have arrived.
inline Memory upload(Backend& backend, const ConstView& numbers) {
  Memory memory = backend.allocate(numbers.shape().elements() * size_of(numbers.dtype()));
  backend.copy(numbers, {memory.get(), numbers.dtype(), numbers.shape(), backend.device()}, nullptr);
  backend.synchronize(nullptr);
  return memory;
}

/// Copies some elements of a view, numbered row-major, to consecutive ones on the back end's device.
inline void pack(Backend& backend, const ConstView& view, Range elements, std::byte* packed, Stream stream) {
  for_each_box(view, elements, [&](const ConstView& box) {
    backend.copy(box, View(packed, view.dtype(), box.shape(), backend.device()), stream);
    packed += box.shape().elements() * size_of(view.dtype());
  });
}

/// The reverse.
inline void unpack(Backend& backend, const std::byte* packed, const View& view, Range elements, Stream stream) {
  for_each_box(view, elements, [&](const View& box) {
    backend.copy(ConstView(packed, view.dtype(), box.shape(), backend.device()), box, stream);
    packed += box.shape().elements() * size_of(view.dtype());
  });
}

}  // namespace tesseral
