#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <memory>

#include "module.hpp"

namespace tesseral::python {
namespace {

constexpr nb::dlpack::dtype dlpack_type(nb::dlpack::dtype_code code, std::uint8_t bits) {
  return {static_cast<std::uint8_t>(code), bits, 1};
}

/// In the order of DType.
constexpr std::array dlpack_types{nb::dtype<float>(),
                                  nb::dtype<double>(),
                                  dlpack_type(nb::dlpack::dtype_code::Complex, 64),
                                  dlpack_type(nb::dlpack::dtype_code::Complex, 128),
                                  nb::dtype<std::int64_t>(),
                                  dlpack_type(nb::dlpack::dtype_code::Float, 16),
                                  dlpack_type(nb::dlpack::dtype_code::Bfloat, 16)};

Device device_of(std::optional<int> gpu) { return gpu ? Device::cuda(*gpu) : Device::cpu(); }

Array borrow(const nb::ndarray<nb::ro>& array) {
  const auto* found = std::ranges::find(dlpack_types, array.dtype());
  if (found == dlpack_types.end()) throw nb::type_error("unknown dtype");
  const int kind = array.device_type();
  const bool on_gpu = kind == nb::device::cuda::value || kind == nb::device::cuda_managed::value;
  if (!on_gpu && kind != nb::device::cpu::value && kind != nb::device::cuda_host::value)
    throw Error(Status::device_mismatch, "an array is on DLPack device " + std::to_string(kind) + "; use cpu or cuda");
  return {View(const_cast<void*>(array.data()), static_cast<DType>(found - dlpack_types.begin()),
               Shape(std::span(array.shape_ptr(), array.ndim())), Shape(std::span(array.stride_ptr(), array.ndim())),
               on_gpu ? Device::cuda(array.device_id()) : Device::cpu()),
          array};
}

nb::ndarray<nb::array_api> dlpack_zeros(const Extents& shape, DType dtype, std::optional<int> gpu) {
  auto tensor = std::make_unique<Tensor>(Shape(shape), dtype, device_of(gpu));
  void* data = tensor->view().data();
  const std::vector<std::size_t> sizes(shape.begin(), shape.end());
  const nb::capsule owner(tensor.release(), [](void* owned) noexcept { delete static_cast<Tensor*>(owned); });
  return {data,
          sizes.size(),
          sizes.data(),
          owner,
          nullptr,
          dlpack_types.at(static_cast<std::size_t>(dtype)),
          gpu ? nb::device::cuda::value : nb::device::cpu::value,
          gpu.value_or(0)};
}

}  // namespace

void bind_arrays(nb::module_& module) {
  module.def("ask_for_huge_pages", []([[maybe_unused]] std::uintptr_t address, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
    const auto page = static_cast<std::uintptr_t>(sysconf(_SC_PAGESIZE));
    const std::uintptr_t first = (address + page - 1) / page * page;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    madvise(reinterpret_cast<void*>(first), (address + bytes - first) / page * page, MADV_HUGEPAGE);
#endif
  });
  nb::enum_<DType>(module, "DType")
      .value("float32", DType::f32)
      .value("float64", DType::f64)
      .value("complex64", DType::c64)
      .value("complex128", DType::c128)
      .value("int64", DType::i64)
      .value("float16", DType::f16)
      .value("bfloat16", DType::bf16);

  nb::class_<Array>(module, "Array")
      .def(nb::init<>())
      .def_static("readable", borrow, nb::arg("array").noconvert(), nb::sig("def readable(array: object) -> Array"))
      .def_static(
          "writable", [](const nb::ndarray<>& array) { return borrow(nb::ndarray<nb::ro>(array)); },
          nb::arg("array").noconvert(), nb::sig("def writable(array: object) -> Array"))
      .def_static(
          "at",
          [](std::uintptr_t address, DType dtype, const Extents& shape, const Extents& strides,
             std::optional<int> gpu) {
            // NOLINTNEXTLINE(performance-no-int-to-ptr)
            return Array{View(reinterpret_cast<void*>(address), dtype, Shape(shape), Shape(strides), device_of(gpu))};
          },
          nb::arg("address"), nb::arg("dtype"), nb::arg("shape"), nb::arg("strides"), nb::arg("gpu").none())
      .def("select",
           [](const Array& array, int dim, Index index) { return Array{array.view.select(dim, index), array.owner}; })
      .def_prop_ro("shape", [](const Array& array) { return extents(array.view.shape()); })
      .def_prop_ro("dtype", [](const Array& array) { return array.view.dtype(); });

  module.def(
      "dlpack_zeros", dlpack_zeros, nb::arg("shape"), nb::arg("dtype"), nb::arg("gpu").none(),
      nb::sig("def dlpack_zeros(shape: collections.abc.Sequence[int], dtype: DType, gpu: int | None) -> object"));
  module.def(
      "copy",
      [](const Array& source, const Array& target, Stream stream) { copy(source.view, target.view, on(stream)); },
      in_library);
}

}  // namespace tesseral::python
