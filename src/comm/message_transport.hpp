#pragma once

#include <memory>

#include "backend/backend.hpp"
#include "comm/communicator.hpp"

namespace tesseral {

/// Sends memory as it is, as the communicator's own messages.
std::shared_ptr<Transport> make_message_transport(std::shared_ptr<Communicator> communicator, Index max_message_bytes);

/// Sends a GPU's memory through such a transport. With `staged`, it passes through pinned host memory.
std::shared_ptr<Transport> make_gpu_transport(std::shared_ptr<Backend> backend, std::shared_ptr<Transport> messages,
                                              bool staged);

}  // namespace tesseral
