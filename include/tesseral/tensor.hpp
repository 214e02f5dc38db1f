#pragma once

#include <memory>

#include "tesseral/execution.hpp"
#include "tesseral/view.hpp"

namespace tesseral {

/// A row-major array that owns its memory. It converts to a view wherever one is expected.
class TESSERAL_API Tensor {
 public:
  Tensor() = default;
  /// An array of zeros.
  Tensor(const Shape& shape, DType dtype, Device device = {});
  Tensor(Tensor&& other) noexcept;
  Tensor& operator=(Tensor&& other) noexcept;
  Tensor(const Tensor&) = delete;
  Tensor& operator=(const Tensor&) = delete;
  ~Tensor() = default;

  /// A row-major copy of `source` on `device`.
  static Tensor copy_of(const ConstView& source, Device device = {});

  View view() noexcept { return view_; }
  ConstView view() const noexcept { return view_; }
  operator const View&() noexcept { return view_; }
  operator const ConstView&() noexcept { return view_; }
  operator const ConstView&() const noexcept { return view_; }

  template <class T>
  T* data() {
    return view_.data<T>();
  }
  template <class T>
  const T* data() const {
    return view_.data<T>();
  }
  const Shape& shape() const noexcept { return view_.shape(); }
  DType dtype() const noexcept { return view_.dtype(); }
  Device device() const noexcept { return view_.device(); }

 private:
  std::shared_ptr<void> memory_;
  View view_;
};

/// Copies between views of one shape and dtype, on any devices, and returns when the copy is complete.
TESSERAL_API void copy(const ConstView& source, const View& target, const Execution& execution = {});

}  // namespace tesseral
