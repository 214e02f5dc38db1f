// Runs a launch's threads, and lets them meet.

#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>
#include <boost/core/demangle.hpp>
#include <cstdio>
#include <cstdlib>

#include "block_state.hpp"
#include "machine.hpp"

namespace emulator {

Position position;

namespace {

enum class State { ready, at_warp, at_barrier, ended };

struct Thread {
  boost::context::fiber fiber;
  State state = State::ended;
  int site = 0;
};

/// The running launch. Its fibers stay for the next, and are never unwound.
struct Scheduler {
  std::array<Thread, 1024> threads;
  boost::context::fiber caller;
  const std::function<void()>* body = nullptr;
  const Launch* shape = nullptr;
  Offers offers{};
  int arrived = 0;  ///< At the running warp's meeting.
  int launches = 0;
};

Scheduler& scheduler = immortal<Scheduler>();

void pause(State state, int site) {
  Thread& thread = scheduler.threads[position.thread];
  thread.state = state;
  thread.site = site;
  scheduler.caller = std::move(scheduler.caller).resume();
}

void resume(int number) {
  Thread& thread = scheduler.threads[number];
  if (!thread.fiber) {
    thread.fiber = {std::allocator_arg, boost::context::protected_fixedsize_stack(128 << 10),
                    [](boost::context::fiber&& caller) -> boost::context::fiber {
                      scheduler.caller = std::move(caller);
                      while (true) {
                        (*scheduler.body)();
                        pause(State::ended, 0);
                      }
                    }};
  }
  position.thread = number;
  thread.fiber = std::move(thread.fiber).resume();
}

int nth(int i, int count, bool descends) { return descends ? count - 1 - i : i; }

/// Until each lane has ended or is at a barrier.
void run_warp(int first, int count, bool descends) {
  for (bool has_run = true; has_run;) {
    has_run = false;
    for (int i = 0; i < count; ++i) {
      const int number = first + nth(i, count, descends);
      if (scheduler.shape->shared_bytes == 0) {
        position.thread = number;
        (*scheduler.body)();
      } else if (scheduler.threads[number].state == State::ready) {
        resume(number);
        has_run = true;
      }
    }
  }
  if (scheduler.arrived > 0) kernel_fault("a part of a warp runs an instruction that needs all its lanes", 0);
  end_warp_traffic();
}

void run_block(const Launch& shape, bool descends) {
  const std::span threads = std::span(scheduler.threads).first(shape.threads);
  const int warps = (shape.threads + lanes - 1) / lanes;
  start_block_memory(shape.shared_bytes);
  while (true) {
    if (shape.shared_bytes > 0) {
      for (Thread& thread : threads) thread.state = State::ready;
    }
    for (int i = 0; i < warps; ++i) {
      const int first = lanes * nth(i, warps, descends);
      run_warp(first, std::min(lanes, shape.threads - first), descends);
    }
    if (shape.shared_bytes == 0) break;
    for (const Thread& thread : threads) {
      if (thread.state != threads[0].state || thread.site != threads[0].site)
        kernel_fault("a divergent barrier", std::max(thread.site, threads[0].site));
    }
    if (threads[0].state == State::ended) break;
    pass_barrier();
  }
  end_block_memory();
  end_block_traffic();
}

void run_kernel(const Launch& shape, const std::function<void()>& body) {
  scheduler.shape = &shape;
  scheduler.body = &body;
  position.threads = shape.threads;
  if (!start_traffic(shape.mangled_name)) return;
  // Backwards, which is least like the order that a kernel's author would assume. Each block, and each launch, takes
  // its threads in the opposite order to the last.
  bool descends = ++scheduler.launches % 2 == 0;
  for (unsigned z = shape.blocks.z; z-- > 0;) {
    for (unsigned y = shape.blocks.y; y-- > 0;) {
      for (unsigned x = shape.blocks.x; x-- > 0; descends = !descends) {
        position.block = {x, y, z};
        run_block(shape, descends);
      }
    }
  }
}

void require_fibers(int site) {
  if (scheduler.shape->shared_bytes == 0) kernel_fault("threads meet in a launch without shared memory", site);
}

}  // namespace

void kernel_fault(const char* what, int site) {
  std::fprintf(stderr, "CUDA emulator: %s, at line %d, in thread %d of block %u of %s\n", what, site, position.thread,
               position.block.x, boost::core::demangle(scheduler.shape->mangled_name).c_str());
  std::abort();
}

void sync_block(int site) {
  require_fibers(site);
  pause(State::at_barrier, site);
}

void meet_warp(const void* offer, void (*work)(const Offers&), int site) {
  require_fibers(site);
  scheduler.offers[position.thread % lanes] = offer;
  if (++scheduler.arrived < lanes) return pause(State::at_warp, site);
  scheduler.arrived = 0;
  scheduler.threads[position.thread].site = site;
  for (Thread& lane : std::span(scheduler.threads).subspan(position.thread - position.thread % lanes, lanes)) {
    if (lane.site != site) kernel_fault("a warp's lanes meet at different instructions", site);
    lane.state = State::ready;
  }
  work(scheduler.offers);
  end_warp_traffic();
}

void launch(cudaStream_t stream, const Launch& shape, std::function<void()> thread) {
  const dim3 blocks = shape.blocks;
  if (shape.threads < 1 || shape.threads > std::min(shape.most_threads, 1024) || blocks.x == 0 || blocks.y == 0 ||
      blocks.z == 0 || blocks.x > INT32_MAX || blocks.y > 65535 || blocks.z > 65535) {
    this_thread().last_error = cudaErrorInvalidConfiguration;
    return;
  }
  if (shape.shared_bytes > shape.allowed_shared_bytes || shape.allowed_shared_bytes > shared_memory_limit()) {
    this_thread().last_error = cudaErrorInvalidValue;
    return;
  }
  machine().counts.kernel_threads += std::int64_t{shape.threads} * blocks.x * blocks.y * blocks.z;
  enqueue(stream, [shape, thread = std::move(thread)] { run_kernel(shape, thread); });
}

}  // namespace emulator
