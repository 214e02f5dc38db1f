#ifndef TESSERAL_EXPORT_H
#define TESSERAL_EXPORT_H

/* Marks the symbols that the shared library exports. Everything else is hidden. */
#define TESSERAL_API __attribute__((visibility("default")))

/* Marks a function that CUDA kernels may call too. */
#ifdef __CUDACC__
#define TESSERAL_ANYWHERE __host__ __device__
#else
#define TESSERAL_ANYWHERE
#endif

#endif
