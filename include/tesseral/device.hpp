#pragma once

#include <string>

#include "tesseral/export.h"

namespace tesseral {

/// Where memory lies and arithmetic runs.
class Device {
 public:
  enum class Kind { cpu = 0, cuda = 1 };

  constexpr Device() noexcept = default;

  static constexpr Device cpu() noexcept { return {}; }
  /// Without an index, a group takes the GPU of its node-local rank, and a view means its group's GPU.
  static constexpr Device cuda(int index = -1) noexcept { return {Kind::cuda, index}; }

  constexpr Kind kind() const noexcept { return kind_; }
  constexpr int index() const noexcept { return index_; }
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
