#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "tesseral/group.hpp"

namespace tesseral {

/// One axis of a mesh.
struct Axis {
  /// As a size: whatever makes the sizes multiply to the rank count. One axis may use it.
  /// If the axes are "h" and "w" and both do, the mesh is the one whose transforms send least between nodes.
  static constexpr int inferred = -1;

  std::string name;     ///< Each axis has its own.
  int size = inferred;  ///< The ranks along it.
};

/// One axis of a mesh as one rank sees it: the ranks of its row, say, in their order and with itself among them.
struct AxisRanks {
  std::string name;        ///< The axis.
  std::vector<int> ranks;  ///< By their numbers in the group.
};

/// The ranks of a group, arranged row-major along named axes. Copies refer to the same mesh. Naming an axis that it
/// lacks gives Error(invalid_argument).
///
///     Mesh mesh(world, {{"h", 2}, {"w", 3}});   // rank = 3 h + w
///     mesh.group("w");                          // this rank's row: {0, 1, 2} or {3, 4, 5}
///     mesh.group("h");                          // its column: {0, 3}, {1, 4} or {2, 5}
class TESSERAL_API Mesh {
 public:
  /// The sizes must multiply to the group's, or it throws Error(invalid_argument). Collective over `group`.
  Mesh(const Group& group, const std::vector<Axis>& axes);
  /// The mesh that a host's own rows and columns form, which are lists of ranks of `group`. The group may hold several
  /// such meshes of one shape, and each rank gets its own. Collective over `group`.
  static Mesh from_ranks(const Group& group, const std::vector<AxisRanks>& axes);

  // Without move operations, no mesh is ever left empty.
  Mesh(const Mesh&) = default;
  Mesh& operator=(const Mesh&) = default;
  ~Mesh() = default;

  /// The axes, with an inferred size filled in.
  const std::vector<Axis>& axes() const noexcept;
  /// The ranks along `axis`.
  int size(std::string_view axis) const;
  /// This rank's position along `axis`, from 0.
  int coordinate(std::string_view axis) const;
  /// The position of any rank, along each axis.
  std::vector<int> coordinates(int rank) const;
  /// Whether this rank is the first of its group along `axes`.
  bool is_first(const std::vector<std::string>& axes) const;

  /// All ranks of the mesh.
  const Group& group() const noexcept;
  /// The ranks that differ from this one only along `axis`.
  const Group& group(std::string_view axis) const;
  /// The ranks that differ from this one only along `axes`, row-major in the order given. Collective over the mesh.
  Group joint_group(const std::vector<std::string>& axes) const;
  /// The ranks of joint_group(), as a mesh with those axes. Collective over the mesh.
  Mesh submesh(const std::vector<std::string>& axes) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace tesseral
