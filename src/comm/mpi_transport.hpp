#pragma once

#include <memory>

#include "backend/transport.hpp"

namespace tesseral {

class Communicator;

/// Point-to-point MPI on the memory as it is.
std::shared_ptr<Transport> make_mpi_transport(std::shared_ptr<Communicator> communicator, Index max_message_bytes);

}  // namespace tesseral
