// Stream capture in its global mode, and the replay of graphs.

#include "machine.hpp"

using namespace emulator;

struct CUgraphExec_st {  // NOLINT(readability-identifier-naming): the name is CUDA's.
  std::vector<std::function<bool()>> steps;
};

extern "C" {

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  require(stream != nullptr && mode == cudaStreamCaptureModeGlobal,
          "only a global capture of a made stream is emulated");
  queue_of(stream)->capture = std::make_shared<CUgraph_st>();
  ++machine().captures;
  return cudaSuccess;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  *status = queue_of(stream)->capture ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  const std::shared_ptr<CUgraph_st> capture = queue_of(stream)->capture;
  capture->is_being_captured = false;
  for (const auto& [handle, queue] : machine().streams) {
    if (queue->capture == capture) queue->capture.reset();
  }
  --machine().captures;
  *graph = new CUgraph_st(std::move(*capture));
  return cudaSuccess;
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  *mode = cudaStreamCaptureModeGlobal;
  return cudaSuccess;
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* replay, cudaGraph_t graph, unsigned long long /*flags*/) {
  ++machine().graphs;
  *replay = new CUgraphExec_st{graph->steps};
  return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t replay, cudaStream_t stream) {
  for (const std::function<bool()>& step : replay->steps) enqueue_waiting(queue_of(stream), step);
  return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t replay) {
  --machine().graphs;
  delete replay;
  return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  delete graph;
  return cudaSuccess;
}

}  // extern "C"
