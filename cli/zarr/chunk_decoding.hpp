#pragma once

#include "zarr/array_metadata.hpp"

namespace tesseral::cli {

/// The values of a chunk, from the contents of its file. Throws an InputError if they do not make a whole chunk.
Values decode_chunk(std::string bytes, const ChunkForm& form, Values::Type type);

}  // namespace tesseral::cli
