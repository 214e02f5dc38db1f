#include "mpi/launcher.hpp"
#include "tesseral/mpi.hpp"

namespace test {
namespace {

class MpiLauncher final : public Launcher {
 public:
  MpiLauncher() {
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
    MPI_Comm_dup(MPI_COMM_WORLD, &aside_);
  }

  bool is_mpi() const override { return true; }
  void run(const std::function<void()>& body) override { body(); }
  int rank() const override { return rank_; }
  int size() const override { return size_; }
  tesseral::Group open(const tesseral::GroupOptions& options) override { return from_mpi(MPI_COMM_WORLD, options); }
  std::size_t unshared_allocations() const override { return 4; }

  std::vector<std::uint64_t> all_gather(std::uint64_t own) override {
    std::vector<std::uint64_t> all(size_);
    MPI_Allgather(&own, 1, MPI_UINT64_T, all.data(), 1, MPI_UINT64_T, aside_);
    return all;
  }

 private:
  int rank_ = 0;
  int size_ = 1;
  MPI_Comm aside_ = MPI_COMM_NULL;  ///< The tests' own messages must not meet an unfinished duplication of the world.
};

}  // namespace

std::unique_ptr<Launcher> make_mpi_launcher() { return std::make_unique<MpiLauncher>(); }

}  // namespace test
