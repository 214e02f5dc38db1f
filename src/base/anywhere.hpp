#pragma once

// Marks a function that the CPU back end and the CUDA kernels both call.
#ifdef __CUDACC__
#define TESSERAL_ANYWHERE __host__ __device__
#else
#define TESSERAL_ANYWHERE
#endif
