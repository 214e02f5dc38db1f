#include "arrays.hpp"

#include <algorithm>
#include <numeric>
#include <random>

namespace tesseral::cli {

Index count_reals(const Tensor& tensor) {
  return tensor.shape().elements() * (real_of(tensor.dtype()) == tensor.dtype() ? 1 : 2);
}

std::vector<double> reals_of(const ConstView& view) {
  Tensor packed = Tensor::copy_of(view);
  std::vector<double> all;
  with_reals(packed, [&](auto reals) { all.assign(reals.begin(), reals.end()); });
  return all;
}

double dot(const ConstView& a, const ConstView& b) {
  const std::vector<double> first = reals_of(a);
  const std::vector<double> second = reals_of(b);
  return static_cast<double>(std::inner_product(first.begin(), first.end(), second.begin(), 0.0L));
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

void assign_reals(Tensor& tensor, Index first, std::span<const double> values) {
  with_reals(tensor, [&]<class T>(std::span<T> reals) {
    std::ranges::transform(values, reals.begin() + first, [](double value) { return static_cast<T>(value); });
  });
}

Tensor random_tensor(const Shape& shape, DType dtype, std::uint64_t seed, Device device) {
  Tensor tensor(shape, dtype);
  std::mt19937_64 engine(seed);
  std::vector<double> batch;
  for (Index first = 0; first < count_reals(tensor); first += std::ssize(batch)) {
    batch.resize(std::min<Index>(4096, count_reals(tensor) - first));
    for (double& value : batch) value = static_cast<double>(engine() >> 11) * 0x1p-52 - 1;
    assign_reals(tensor, first, batch);
  }
  return device.is_cpu() ? std::move(tensor) : Tensor::copy_of(tensor, device);
}

void distribute(const Mesh& mesh, const Layout& layout, const ConstView& whole, const View& block) {
  const Device device = mesh.group().device();
  if (device.is_cpu() || mesh.group().rank() != 0) return scatter(mesh, layout, whole, block);
  scatter(mesh, layout, Tensor::copy_of(whole, device), block);
}

Tensor collect(const Mesh& mesh, const Layout& layout, const ConstView& block, const std::optional<Shape>& leading) {
  const Group& group = mesh.group();
  Tensor whole;
  if (group.rank() == 0)
    whole = Tensor(leading.value_or(block.shape().first(block.ndim() - layout.block().stored.size()))
                       .concat(layout.global_shape()),
                   block.dtype(), group.device());
  gather(mesh, layout, block, whole);
  return whole.device().is_cpu() ? std::move(whole) : Tensor::copy_of(whole);
}

}  // namespace tesseral::cli
