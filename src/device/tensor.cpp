#include "tesseral/tensor.hpp"

#include <utility>

#include "backend/backend.hpp"
#include "base/enum_names.hpp"
#include "base/view_checks.hpp"

namespace tesseral {

Tensor::Tensor(const Shape& shape, DType dtype, Device device) {
  check_enum("dtype", dtype);
  const Index bytes = checked_product(shape.elements(), size_of(dtype));
  const std::shared_ptr<Backend> backend = open_backend({device, 1, {}});
  memory_ = backend->allocate(bytes);
  view_ = View(memory_.get(), dtype, shape, backend->device());
  backend->zero(view_, nullptr);
  backend->synchronize(nullptr);
}

Tensor::Tensor(Tensor&& other) noexcept : memory_(std::move(other.memory_)), view_(std::exchange(other.view_, {})) {}

Tensor& Tensor::operator=(Tensor&& other) noexcept {
  std::swap(memory_, other.memory_);
  std::swap(view_, other.view_);
  return *this;
}

Tensor Tensor::copy_of(const ConstView& source, Device device) {
  check_view("source", source);
  Tensor tensor(source.shape(), source.dtype(), device);
  copy(source, tensor);
  return tensor;
}

void copy(const ConstView& source, const View& target, const Execution& execution) {
  check_view("source", source);
  check_view("target", target);
  check_dtype("target", target, source.dtype());
  check_shape("target", target, source.shape());
  check_writable("target", target);
  check_disjoint("target", target, "source", source);
  if (!source.device().is_cpu() && !target.device().is_cpu() && source.device() != target.device()) {
    // Two GPUs need not be able to reach each other.
    Tensor on_host(source.shape(), source.dtype());
    copy(source, on_host, execution);
    return copy(on_host, target);
  }
  const std::shared_ptr<Backend> backend =
      open_backend({source.device().is_cpu() ? target.device() : source.device(), 1, {}});
  if (!source.device().is_cpu()) backend->check_location("source", source);
  if (!target.device().is_cpu()) backend->check_location("target", target);
  backend->copy(source, target, execution.stream);
  backend->synchronize(execution.stream);
}

}  // namespace tesseral
