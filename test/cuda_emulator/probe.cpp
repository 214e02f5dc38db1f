// The check of the instructions, as C++.

#include "kernel/self_check.cu"  // NOLINT(bugprone-suspicious-include)
