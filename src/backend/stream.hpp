#pragma once

namespace tesseral {

/// A cudaStream_t. The CPU does its work at once and ignores it.
using Stream = void*;

}  // namespace tesseral
