#pragma once

namespace tesseral::cpu {

/// Refers to a function of a thread's number. Unlike a std::function, it never allocates.
class ThreadWork {
 public:
  template <class Function>
  explicit ThreadWork(const Function& function)
      : function_(&function),
        call_([](const void* any, int thread) { (*static_cast<const Function*>(any))(thread); }) {}

  void operator()(int thread) const { call_(function_, thread); }

 private:
  const void* function_;
  void (*call_)(const void*, int);
};

/// Runs the work on the calling thread, as number 0, and on as many of `threads` - 1 helpers as can start. Each calling
/// thread has helpers of its own, which end with it.
void run_on_pool(int threads, const ThreadWork& work) noexcept;

}  // namespace tesseral::cpu
