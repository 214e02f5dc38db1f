#pragma once

#include <string>

#include "tesseral/export.h"

namespace tesseral {

/// Where memory lies and arithmetic runs.
class Device {
 public:
  /// The host, or an NVIDIA GPU.
  enum class Kind { cpu = 0, cuda = 1 };

  /// The CPU.
  constexpr Device() noexcept = default;

  /// The CPU.
  static constexpr Device cpu() noexcept { return {}; }
  /// A GPU, by CUDA's number. Without an index, a group takes the GPU of its node-local rank, and a view means its
  /// group's GPU.
  static constexpr Device cuda(int index = -1) noexcept { return {Kind::cuda, index}; }

  /// Whether it is the CPU or a GPU.
  constexpr Kind kind() const noexcept { return kind_; }
  /// The GPU's number, or -1 if it has none.
  constexpr int index() const noexcept { return index_; }
  /// Whether it is the CPU.
  constexpr bool is_cpu() const noexcept { return kind_ == Kind::cpu; }

  friend constexpr bool operator==(Device, Device) noexcept = default;

 private:
  constexpr Device(Kind kind, int index) noexcept : kind_(kind), index_(index) {}

  Kind kind_ = Kind::cpu;
  int index_ = -1;
};

/// "cpu", "cuda" or "cuda:1".
TESSERAL_API std::string to_string(Device device);

}  // namespace tesseral
