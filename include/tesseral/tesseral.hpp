#pragma once

// The whole C++ API, except from_mpi(), which is in tesseral/mpi.hpp.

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
