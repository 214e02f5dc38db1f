#pragma once

#include <memory>
#include <optional>

#include "bands.hpp"
#include "tesseral/detail/stand_in.hpp"

namespace tesseral::ectrans {

/// What SETUP_TRANS0 settles. A mesh has a row for each wave set, and a column for each level set.
class Machine {
 public:
  /// The same ranks, on their GPUs.
  struct Gpus {
    Mesh mesh;
    detail::HostBatches batches;
  };

  /// With more than one rank, it takes fiat's communicator. Collective.
  Machine(int wave_sets, int level_sets, Regions regions, double radius);

  const Mesh& mesh() const { return mesh_; }
  /// The first call opens them, and is collective.
  Gpus& gpus() const;
  /// A group on this rank's GPU. It needs no other rank.
  const Group& own_gpu() const;
  const Regions& regions() const { return regions_; }
  double radius() const { return radius_; }

  int rank() const { return mesh_.group().rank(); }
  int ranks() const { return mesh_.group().size(); }
  int wave_sets() const { return mesh_.size("h"); }
  int level_sets() const { return mesh_.size("w"); }
  int wave_set() const { return mesh_.coordinate("h"); }
  int level_set() const { return mesh_.coordinate("w"); }

 private:
  int communicator_;  ///< Fortran's handle.
  Mesh mesh_;
  Regions regions_;
  double radius_;
  std::shared_ptr<std::optional<Gpus>> gpus_ = std::make_shared<std::optional<Gpus>>();  ///< Copies share them.
  mutable std::optional<Group> alone_on_gpu_;
};

}  // namespace tesseral::ectrans
