#include "mpi/world.hpp"

using namespace test;

namespace {

/// The world ranks of a group's members, in the group's order.
Numbers members_of(const ts::Group& group) {
  const ts::Mesh line(group, {{"h", group.size()}, {"w", 1}});
  const ts::Layout layout(ts::Layout::Space::grid, ts::Partition::balanced(group.size(), group.size()),
                          ts::Partition::balanced(1, 1), group.rank());
  ts::Tensor all({group.size(), 1}, DType::f64, group.device());
  for (int root = 0; root < group.size(); ++root)
    gather(line, layout, filled(world_rank(), {1, 1}, DType::f64, group.device()), all, root);
  return numbers(all);
}

}  // namespace

TEST_CASE("a 2 x 3 mesh has the right rows and columns", "[six]") {
  const ts::Mesh mesh = mesh_of({2, 3});
  const std::vector<Numbers> rows{{0, 1, 2}, {3, 4, 5}};
  const std::vector<Numbers> columns{{0, 3}, {1, 4}, {2, 5}};
  CHECK(members_of(mesh.group("w")) == rows[world_rank() / 3]);
  CHECK(members_of(mesh.group("h")) == columns[world_rank() % 3]);
  CHECK(mesh.coordinate("h") == world_rank() / 3);
  CHECK(mesh.coordinates(5) == std::vector{1, 2});
}
