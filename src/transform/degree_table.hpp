#pragma once

#include "backend/copies.hpp"
#include "tesseral/layout.hpp"

namespace tesseral {

/// The DegreeTable of this rank's block, and the memory that it points to.
struct OwnedDegreeTable {
  OwnedDegreeTable(Backend& backend, const Layout& layout, Index truncation);

  DegreeTable table;
  Memory memory;
  std::vector<OrderLine> lines;
};

}  // namespace tesseral
