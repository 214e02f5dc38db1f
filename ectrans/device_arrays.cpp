#include "device_arrays.hpp"

#include <dlfcn.h>

namespace tesseral::ectrans {
namespace {

/// The program's own runtime, if it has one, and whichever compiler made it.
template <class Function>
Function* runtime_function(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
}

/// The address of an array's copy in OpenACC's or OpenMP's table of present data, or null.
void* mapped_address(void* host) {
  static auto* const in_openacc = runtime_function<void*(void*)>("acc_deviceptr");
  static auto* const in_openmp = runtime_function<void*(const void*, int)>("omp_get_mapped_ptr");
  static auto* const openmp_device = runtime_function<int()>("omp_get_default_device");
  // A runtime without a GPU maps each address to itself.
  void* mapped = in_openacc != nullptr ? in_openacc(host) : nullptr;
  if ((mapped == nullptr || mapped == host) && in_openmp != nullptr && openmp_device != nullptr)
    mapped = in_openmp(host, openmp_device());
  return mapped == host ? nullptr : mapped;
}

std::optional<Array> on_gpu(const Array& array, const Machine& machine) {
  const View& view = array.view;
  const Group& group = machine.own_gpu();
  const bool is_there = view.shape().elements() == 0 || detail::is_on_gpu(group, view.data());
  void* const address = is_there ? view.data() : mapped_address(view.data());
  if (!is_there && address == nullptr) return std::nullopt;
  return Array{array.name, {address, view.dtype(), view.shape(), view.strides(), group.device()}};
}

}  // namespace

Array locate_grid(Arguments& arguments, const Machine& machine, const char* name) {
  const Array array = arguments.required_array(name);
  if (!arguments.logical("LPGP_ON_GPU")) return array;
  if (!arguments.library().is_on_gpu) stop("LPGP_ON_GPU is set, and the program is linked with a library for the CPU");
  const std::optional<Array> found = on_gpu(array, machine);
  if (!found) stop("LPGP_ON_GPU is set, and ", name, " is neither on this rank's GPU nor present in OpenACC or OpenMP");
  return *found;
}

Array locate_spectra(Arguments& arguments, const Machine& machine, const char* name) {
  const Array array = arguments.required_array(name);
  return arguments.library().is_on_gpu ? on_gpu(array, machine).value_or(array) : array;
}

}  // namespace tesseral::ectrans
