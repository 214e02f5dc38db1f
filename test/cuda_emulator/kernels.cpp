// The back end's kernels, as C++. launch.cuh then hands them to the emulator.

// NOLINTBEGIN(bugprone-suspicious-include)
#include "elementwise.cu"
#include "logits.cu"
#include "stages.cu"
// NOLINTEND(bugprone-suspicious-include)
