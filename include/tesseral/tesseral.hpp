#pragma once

/// @file
/// `tesseral/tesseral.hpp` has the whole C++ API, except from_mpi(), which is in `tesseral/mpi.hpp`.
///
/// A function is collective only if its comment or that of its class or header says so. All ranks then call it, in the
/// same order, and fail together with the same Error. Arguments that should be equal and are not give
/// Error(ranks_disagree), and a rank that does not arrive Error(timeout).
///
/// Any call that takes a view checks it. One that does not fit gives Error(shape_mismatch), Error(dtype_mismatch),
/// Error(device_mismatch) or Error(overlap). Views lie on the group's device unless a comment says otherwise.
///
/// Shapes are row-major, and "..." stands for any leading dimensions. T is the truncation, l a degree and m an order.

#include "tesseral/checkpoint.hpp"
#include "tesseral/collectives.hpp"
#include "tesseral/error.hpp"
#include "tesseral/host_communicator.hpp"
#include "tesseral/info.hpp"
#include "tesseral/lm_head.hpp"
#include "tesseral/model_sht.hpp"
#include "tesseral/real_sht.hpp"
#include "tesseral/scatter.hpp"
#include "tesseral/spectral_convolution.hpp"
#include "tesseral/spectral_operators.hpp"
#include "tesseral/vector_sht.hpp"
