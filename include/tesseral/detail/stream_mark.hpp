#pragma once

namespace tesseral::detail {

/// A point in a GPU stream's work, for a binding whose arrays have lives of their own. It may outlive its group.
class StreamMark {
 public:
  StreamMark() = default;
  StreamMark(const StreamMark&) = delete;
  StreamMark& operator=(const StreamMark&) = delete;
  virtual ~StreamMark() = default;

  /// Whether the work before it has ended.
  virtual bool is_passed() const = 0;
  /// Makes later work on `stream` wait for it. A stream that a graph captures cannot wait, and is left alone.
  virtual void precede(void* stream) const = 0;
};

}  // namespace tesseral::detail
