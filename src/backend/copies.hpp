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

enum class Packing { pack, unpack };

/// Copies between some elements of a view, numbered row-major, and consecutive ones on the back end's device.
inline void copy_packed(Backend& backend, Packing packing, const ConstView& view, Range elements, void* packed,
                        Stream stream) {
  auto* next = static_cast<std::byte*>(packed);
  for_each_box(view, elements, [&](const ConstView& box) {
    const View run(next, view.dtype(), box.shape(), backend.device());
    packing == Packing::pack ? backend.copy(box, run, stream) : backend.copy(run, writable(box), stream);
    next += box.shape().elements() * size_of(view.dtype());
  });
}

}  // namespace tesseral
