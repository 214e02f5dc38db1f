#include "mpi/world.hpp"

using namespace test;

namespace {

int live_communicators = 0;

/// The world ranks of a group's members, in the group's order.
Numbers members_of(const ts::Group& group) {
  ts::Tensor all({group.size()}, DType::f64, group.device());
  gather(group, filled(world_rank(), {1}, DType::f64, group.device()), all,
         {0, ts::Partition::balanced(group.size(), group.size())});
  return numbers(all);
}

Numbers plus(double first, Numbers offsets) {
  for (double& offset : offsets) offset += first;
  return offsets;
}

}  // namespace

// Through MPI's profiling interface, these count the communicators that the library makes and frees.
extern "C" {
int MPI_Comm_idup(MPI_Comm comm, MPI_Comm* made, MPI_Request* request) {
  ++live_communicators;
  return PMPI_Comm_idup(comm, made, request);
}
int MPI_Comm_split(MPI_Comm comm, int color, int key, MPI_Comm* made) {
  ++live_communicators;
  return PMPI_Comm_split(comm, color, key, made);
}
int MPI_Comm_split_type(MPI_Comm comm, int type, int key, MPI_Info info, MPI_Comm* made) {
  ++live_communicators;
  return PMPI_Comm_split_type(comm, type, key, info, made);
}
int MPI_Comm_free(MPI_Comm* comm) {
  --live_communicators;
  return PMPI_Comm_free(comm);
}
}

RANKS_CASE("a 2 x 3 mesh has the right rows and columns", "[six]") {
  const ts::Mesh mesh = mesh_of({2, 3});
  const std::vector<Numbers> rows{{0, 1, 2}, {3, 4, 5}};
  const std::vector<Numbers> columns{{0, 3}, {1, 4}, {2, 5}};
  CHECK(members_of(mesh.group("w")) == rows[world_rank() / 3]);
  CHECK(members_of(mesh.group("h")) == columns[world_rank() % 3]);
  CHECK(mesh.coordinate("h") == world_rank() / 3);
  CHECK(mesh.coordinates(5) == std::vector{1, 2});
}

RANKS_CASE("a mesh is made from a host's rows and columns, in the host's order", "[six]") {
  const ts::Group group = world();
  const int rank = world_rank();
  // Column-major, and with the rows backward.
  const std::vector<int> column{rank / 2 * 2, rank / 2 * 2 + 1};
  const std::vector<int> row{4 + rank % 2, 2 + rank % 2, rank % 2};
  const ts::Mesh mesh = ts::Mesh::from_ranks(group, {{"h", column}, {"w", row}});
  CHECK(members_of(mesh.group()) == Numbers{4, 2, 0, 5, 3, 1});
  CHECK(members_of(mesh.group("h")) == Numbers(column.begin(), column.end()));
  CHECK(members_of(mesh.group("w")) == Numbers(row.begin(), row.end()));
  const ts::Mesh one_of_two = ts::Mesh::from_ranks(group, {{"h", {rank}}, {"w", row}});
  CHECK(members_of(one_of_two.group()) == Numbers(row.begin(), row.end()));

  CHECK_REFUSED_TOGETHER(ts::Mesh::from_ranks(group, {{"h", column}, {"w", column}}), invalid_argument, "no mesh");
  const std::vector<int> crooked = rank == 2 ? std::vector{4, 2, 1} : row;
  CHECK_REFUSED_TOGETHER(ts::Mesh::from_ranks(group, {{"h", column}, {"w", crooked}}), invalid_argument, "rank 2",
                         "no mesh");
  CHECK_REFUSED_TOGETHER(ts::Mesh::from_ranks(group, {{"h", {rank, 6}}}), invalid_argument, "is 6");
  CHECK_REFUSED_TOGETHER(ts::Mesh::from_ranks(group, {{"h", {0, 1}}}), invalid_argument, "rank 2", "among them");
}

RANKS_CASE("sizes that do not fit the ranks are refused with the arithmetic", "[six]") {
  const ts::Group group = world();
  CHECK_REFUSED_TOGETHER(ts::Mesh(group, {{"dp", 2}, {"tp", 4}}), invalid_argument, "dp=2 x tp=4", "multiply to 8",
                         "6 ranks");
  CHECK_REFUSED_TOGETHER(ts::Mesh(group, {{"dp"}, {"tp", 4}}), invalid_argument, "dp=? x tp=4", "does not divide",
                         "6 ranks");
  CHECK_REFUSED_TOGETHER(ts::Mesh(group, {{"dp"}, {"tp"}}), invalid_argument, "at most one");
  CHECK_REFUSED_TOGETHER(ts::Mesh(group, {{"dp", 2}, {"dp", 3}}), invalid_argument, "name of its own");
  const ts::Mesh mesh(group, {{"dp"}, {"tp", 2}});
  CHECK_REFUSED(mesh.group("sp"), invalid_argument, "\"sp\"", "dp=3 x tp=2");
  CHECK_REFUSED_TOGETHER(mesh.submesh({"tp", "tp"}), invalid_argument, "twice");
}

RANKS_CASE("creating and destroying meshes leaks no communicator", "[six][mpi]") {
  const int before = live_communicators;
  for (int cycle = 0; cycle < 50; ++cycle) {
    const ts::Mesh mesh(world(), {{"a", 1}, {"b", 2}, {"c"}});
    const ts::Mesh part = mesh.submesh({"c", "b"});
    const ts::Group joint = mesh.joint_group({"a", "c"});
    CHECK(live_communicators > before);
  }
  CHECK(live_communicators == before);
}

RANKS_CASE("several meshes view the same ranks at once", "[sixteen]") {
  const ts::Group group = world();
  const int rank = world_rank();
  const ts::Mesh main(group, {{"dp"}, {"tp", 2}});
  const ts::Mesh draft(group, {{"draft_dp", 2}, {"sp"}});
  const ts::Mesh sequence(draft.group("sp"), {{"ring", 2}, {"ulysses"}});
  CHECK(main.size("dp") == 8);
  CHECK(members_of(main.group("tp")) == plus(rank - rank % 2, {0, 1}));
  CHECK(members_of(sequence.group("ulysses")) == plus(rank - rank % 4, {0, 1, 2, 3}));
  CHECK(members_of(main.group("dp")) == plus(rank % 2, {0, 2, 4, 6, 8, 10, 12, 14}));
  CHECK(members_of(sequence.group("ring")) == plus(rank - rank % 8 + rank % 4, {0, 4}));
  CHECK(members_of(draft.group("draft_dp")) == plus(rank % 8, {0, 8}));
  CHECK(draft.is_first({"sp"}) == (rank % 8 == 0));
}

RANKS_CASE("a transform runs on the h x w part of a data x h x w x tp mesh", "[sixteen]") {
  const ts::Mesh mesh(world(), {{"data"}, {"h", 2}, {"w", 2}, {"tp", 2}});
  const int first = 8 * mesh.coordinate("data") + mesh.coordinate("tp");
  CHECK(members_of(mesh.joint_group({"h", "w"})) == plus(first, {0, 2, 4, 6}));
  CHECK(members_of(mesh.joint_group({"w", "h"})) == plus(first, {0, 4, 2, 6}));
  CHECK(mesh.is_first({"h", "w"}) == (world_rank() == first));

  ts::RealSHT sht(mesh.submesh({"h", "w"}), ts::Grid::gauss(9, 17), ts::Spectrum::triangular(8));
  ts::RealSHT alone(sht.grid(), sht.spectrum());
  const ts::Tensor input = whole_noise(sht, Op::analysis, {3}, first);
  CHECK(matches_serial(apply(sht, Op::analysis, block_of(input, sht.grid_layout(), 0, {})),
                       block_of(apply(alone, Op::analysis, input), sht.coefficient_layout(), 0, {})));
}
