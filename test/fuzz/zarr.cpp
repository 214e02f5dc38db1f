#include <cstdlib>

#include "zarr/chunk_decoding.hpp"

using namespace tesseral::cli;

/// The input is a line with an array's description, and then a chunk's file. A chunk that decodes is a whole one.
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  const std::string input(data, size);
  const std::string line = input.substr(0, input.find('\n'));
  try {
    const auto [variable, form] = describe_array("f", parse_zarr_json(line));
    if (variable.dimensions.size() != form.shape.size() || form.fill.size() != 1) std::abort();
    double count = 1;
    for (const std::size_t length : form.shape) count *= static_cast<double>(length);
    if (!variable.defect.empty() || count > 1 << 16) return 0;
    const Values chunk = decode_chunk(input.substr(std::min(size, line.size() + 1)), form, variable.type.value());
    if (static_cast<double>(chunk.size()) != count || chunk.type() != variable.type) std::abort();
  } catch (const InputError&) {
    return 0;
  }
  return 0;
}
