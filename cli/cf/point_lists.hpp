#pragma once

#include "cf/array_file.hpp"
#include "source/rearranged.hpp"

// Fields whose points run along one dimension: HEALPix, CDO's reduced grids, and rings with coordinates for each point.

namespace tesseral::cli {

struct PointList {
  std::shared_ptr<Space> space;
  Arrangement sources{};
  /// The variables that describe it, and are no fields.
  std::vector<std::string> coordinates{};
};

class PointLists {
 public:
  explicit PointLists(std::shared_ptr<ArrayFile> file);

  /// The place of such a dimension among the variable's, and what it lists. Null if it has none.
  std::pair<int, const PointList*> find(const StoredVariable& variable);

 private:
  std::optional<PointList> list_along(const Dimension& dimension, const StoredVariable& variable) const;
  const StoredVariable* healpix_mapping_of(const StoredVariable& variable) const;
  std::optional<PointList> healpix(const Dimension& dimension, const StoredVariable& mapping) const;
  std::optional<PointList> reduced_by_cdo(const Dimension& dimension, const StoredVariable& variable) const;
  std::optional<PointList> by_coordinates(const Dimension& dimension) const;

  std::shared_ptr<ArrayFile> file_;
  std::vector<const StoredVariable*> healpix_mappings_;
  /// By the dimension, and the attributes that can change its meaning.
  std::map<std::array<std::string, 3>, std::optional<PointList>> known_;
};

}  // namespace tesseral::cli
