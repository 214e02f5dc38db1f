// The back end's kernels, as C++. instructions.cuh and launch.cuh then hand them to the emulator.

// NOLINTBEGIN(bugprone-suspicious-include)
#include "operations/copies.cu"
#include "operations/logits.cu"
#include "operations/spectral_operators.cu"
#include "stages/stages.cu"
// NOLINTEND(bugprone-suspicious-include)
