// The back end's kernels, as C++. instructions.cuh and launch.cuh then hand them to the emulator.

// NOLINTBEGIN(bugprone-suspicious-include)
#include "copies.cu"
#include "logits.cu"
#include "spectral_operators.cu"
#include "stages.cu"
// NOLINTEND(bugprone-suspicious-include)
