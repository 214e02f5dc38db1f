#pragma once

#include <cuda_runtime_api.h>

#include <cstdlib>

#include "cuda_emulator/controls.hpp"
#include "mpi/world.hpp"

namespace test {

inline ts::RealSHT small(const ts::Group& group, const ts::TransformOptions& options = {}) {
  return {mesh_of({2, 2}, group), ts::Grid::gauss(16, 32), ts::Spectrum::triangular(15), options};
}

inline ts::Group world_with(const std::function<void(ts::GroupOptions&)>& change) {
  ts::GroupOptions options = group_options();
  change(options);
  return world(options);
}

/// A group whose calls can be captured.
inline ts::Group unchecked_world(double timeout = group_options().timeout) {
  return world_with([&](ts::GroupOptions& options) {
    options.check_calls = false;
    options.timeout = timeout;
  });
}

/// Sets an environment variable for a scope.
class Variable {
 public:
  Variable(const char* name, const char* value) : name_(name) { setenv(name, value, 1); }
  Variable(const Variable&) = delete;
  Variable& operator=(const Variable&) = delete;
  ~Variable() { unsetenv(name_); }

 private:
  const char* name_;
};

/// The work of some calls, captured on a stream of its own.
class Graph {
 public:
  Graph(const ts::Group& group, const std::function<void(const ts::Execution&)>& calls) : group_(group) {
    cudaSetDevice(group.device().index());
    cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking);
    cudaStreamBeginCapture(stream_, cudaStreamCaptureModeGlobal);
    calls({stream_});
    cudaGraph_t graph = nullptr;
    cudaStreamEndCapture(stream_, &graph);
    cudaGraphInstantiate(&replay_, graph, 0);
    cudaGraphDestroy(graph);
  }
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph() {
    cudaGraphExecDestroy(replay_);
    cudaStreamDestroy(stream_);
  }

  /// Returns when the work is done.
  void replay() const {
    cudaGraphLaunch(replay_, stream_);
    group_.synchronize({stream_});
  }

 private:
  const ts::Group& group_;
  cudaStream_t stream_ = nullptr;
  cudaGraphExec_t replay_ = nullptr;
};

}  // namespace test
