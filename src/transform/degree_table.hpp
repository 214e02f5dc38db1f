#pragma once

#include "backend/backend.hpp"
#include "tesseral/layout.hpp"

namespace tesseral {

/// Host numbers on the back end's device. Returns when they have arrived.
Memory upload(Backend& backend, const ConstView& numbers);

/// The DegreeTable of this rank's block, and the memory that it points to.
struct OwnedDegreeTable {
  OwnedDegreeTable(Backend& backend, const Layout& layout, Index truncation);

  DegreeTable table;
  Memory memory;
};

}  // namespace tesseral
