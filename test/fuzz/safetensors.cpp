#include "layers/safetensors.hpp"

#include <cstdlib>

#include "tesseral/error.hpp"

using namespace tesseral;

/// The input is a header. A tensor that is found lies inside the file.
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  constexpr Index data_bytes = 32;
  const auto file_size = static_cast<Index>(size) + 8 + data_bytes;
  try {
    const SafetensorsHeader header("input", {data, size}, file_size);
    const StoredTensor tensor = header.find("up.weight", {2, 3});
    const Index bytes = tensor.type == StoredType::f64 ? 48 : (tensor.type == StoredType::f32 ? 24 : 12);
    if (tensor.offset < file_size - data_bytes || tensor.offset + bytes > file_size) std::abort();
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
