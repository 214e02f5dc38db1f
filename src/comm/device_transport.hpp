#pragma once

#include "comm/group_state.hpp"

namespace tesseral {

/// Settles how a group of several ranks moves its device's memory, and sets its transport. Collective.
void open_transport(const char* call, Group::State& group);

}  // namespace tesseral
