#pragma once

#include <concepts>
#include <optional>
#include <string>
#include <vector>

#include "tesseral/linear.hpp"

namespace tesseral {

/// The number formats of a safetensors file that are read and written.
enum class StoredType { f64 = 0, f32 = 1, f16 = 2, bf16 = 3 };

/// As the file spells it, such as "BF16".
TESSERAL_API const char* name(StoredType type) noexcept;

/// One layer in a checkpoint. Its whole tensors are called `name`.weight and `name`.bias.
template <class Views>
struct CheckpointEntry {
  std::string name;                         ///< The start of its tensors' names.
  ParallelLinear layer;                     ///< The layer, which says how they are divided.
  Views parameters;                         ///< This rank's shard.
  WeightOrder order = WeightOrder::out_in;  ///< That of the weight in the file.
};

/// How save_safetensors() writes.
struct SaveOptions {
  /// The default is each layer's own dtype, which loads back bit for bit. A value too large for the type is an error.
  std::optional<StoredType> stored_type{};
};

/// Reads the layers' parameters from a safetensors file, each rank only its shard. Other tensors in the file are left
/// alone. After an error, no parameter has changed. Collective over `group`, which is the layers' group.
///
/// Throws Error(file) for an unreadable or damaged file or a missing tensor, Error(shape_mismatch) for a tensor of
/// another shape, and Error(limit_exceeded) for a value that the layer's dtype cannot hold.
TESSERAL_API void load_safetensors(const Group& group, const std::string& path,
                                   const std::vector<CheckpointEntry<ParameterViews>>& entries);

/// Writes the layers' whole tensors from rank 0. A file at `path` is replaced in one step, or not at all. Collective
/// over `group`, which is the layers' group. Throws Error(file) if it cannot write.
TESSERAL_API void save_safetensors(const Group& group, const std::string& path,
                                   const std::vector<CheckpointEntry<ConstParameterViews>>& entries,
                                   const SaveOptions& options = {});

/// Takes the list that load_safetensors() takes.
template <std::same_as<ParameterViews> Views>
void save_safetensors(const Group& group, const std::string& path, const std::vector<CheckpointEntry<Views>>& entries,
                      const SaveOptions& options = {}) {
  std::vector<CheckpointEntry<ConstParameterViews>> read_only;
  read_only.reserve(entries.size());
  for (const auto& entry : entries) read_only.push_back({entry.name, entry.layer, entry.parameters, entry.order});
  save_safetensors(group, path, read_only, options);
}

}  // namespace tesseral
