#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "tesseral/group.hpp"

namespace test {

/// What runs the tests' ranks: the processes of mpirun, or threads of one process.
class Launcher {
 public:
  Launcher() = default;
  Launcher(const Launcher&) = delete;
  Launcher& operator=(const Launcher&) = delete;
  virtual ~Launcher() = default;

  virtual bool is_mpi() const = 0;
  /// Runs a test on each rank that this process has.
  virtual void run(const std::function<void()>& body) = 0;

  virtual int rank() const = 0;
  virtual int size() const = 0;
  virtual tesseral::Group open(const tesseral::GroupOptions& options) = 0;
  /// How many allocations open() makes before it can tell the other ranks that one has failed.
  virtual std::size_t unshared_allocations() const = 0;
  /// Every rank's word, without the library.
  virtual std::vector<std::uint64_t> all_gather(std::uint64_t own) = 0;
};

/// MPI is running.
std::unique_ptr<Launcher> make_mpi_launcher();
std::unique_ptr<Launcher> make_thread_launcher(int ranks);

/// The one that main() has chosen.
Launcher& launcher();
void set_launcher(std::unique_ptr<Launcher> chosen);

}  // namespace test
