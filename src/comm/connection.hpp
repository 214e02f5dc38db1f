#pragma once

#include "comm/group_state.hpp"

// How a group of several ranks gets the transport of its device's memory. All three are collective.

namespace tesseral {

/// Settles what the option `transport` becomes, and opens that.
void choose_transport(const char* call, Group::State& group);

/// Gives a part of a group the same kind of transport. NCCL's costs time and device memory, so it is left for later.
void inherit_transport(const char* call, Group::State& part);

/// Opens a transport that was left for later. Every collective call on a group starts with this.
void complete_transport(Group::State& group);

}  // namespace tesseral
