#include "tesseral/checkpoint.hpp"

#include "base/enum_names.hpp"
#include "base/float_mode.hpp"
#include "base/hash.hpp"
#include "base/view_checks.hpp"
#include "layers/safetensors.hpp"
#include "layers/shard_parts.hpp"
#include "layers/stored_numbers.hpp"
#include "tesseral/detail/replacing_file.hpp"

namespace tesseral {
namespace {

/// Numbers converted at a time.
constexpr Index batch = Index{1} << 18;

template <class Views>
std::string tensor_name(const CheckpointEntry<Views>& entry, const char* suffix) {
  return entry.name.empty() ? suffix : entry.name + "." + suffix;
}

template <class Views>
void check_entries(const Group& group, const std::vector<CheckpointEntry<Views>>& entries, Terms& terms) {
  std::uint64_t hash = 0;
  for (const CheckpointEntry<Views>& entry : entries) {
    const ParallelLinear::State& layer = state_of(entry.layer);
    if (&state_of(layer.group) != &state_of(group))
      fail(Status::invalid_argument, "the layer \"", entry.name,
           "\" is on another group; all must be on the one given");
    check_enum("order", entry.order);
    const std::string weight = tensor_name(entry, "weight");
    const std::string bias = tensor_name(entry, "bias");
    if constexpr (std::is_same_v<Views, ParameterViews>) {
      layer.check_writable_shard(weight.c_str(), bias.c_str(), entry.parameters);
    } else {
      layer.check_shard(weight.c_str(), bias.c_str(), entry.parameters);
    }
    hash = mix(mix(mix(hash, entry.name), static_cast<std::uint64_t>(layer.identity)),
               static_cast<std::uint64_t>(entry.order));
  }
  terms.add("the number of entries", entries.size());
  terms.add("the entries' names, layers and orders, by their hash", hash);
}

/// A part of a parameter, read into host memory and waiting to be put in place.
struct LoadedPart {
  Tensor values;
  View target;
};

/// `part` is in the file's own orientation.
LoadedPart read_part(const InputFile& file, const StoredTensor& tensor, const ShardPart& part) {
  const DType dtype = part.view.dtype();
  LoadedPart loaded{Tensor(part.view.shape(), dtype), part.view};
  const Index width = tensor.shape.size() == 2 ? tensor.shape[1] : 1;
  const Index elements = part.view.shape().elements();
  // Whole rows follow one another in the file.
  const Index run = part.columns.size() == width ? elements : part.columns.size();
  std::vector<std::byte> bytes(std::min(batch, run) * size_of(tensor.type));
  for (Index done = 0; done < elements;) {
    const Index count = std::min(batch, run - done % run);
    const Index first =
        (part.rows.begin + done / part.columns.size()) * width + part.columns.begin + done % part.columns.size();
    file.read(tensor.offset + first * size_of(tensor.type), std::span(bytes).first(count * size_of(tensor.type)));
    if (!decode_numbers(tensor.type, bytes.data(), dtype,
                        static_cast<std::byte*>(loaded.values.view().data()) + done * size_of(dtype), count)) {
      fail(Status::limit_exceeded, "the tensor \"", tensor.name, "\" in ", file.path(), " has a value too large for ",
           dtype);
    }
    done += count;
  }
  return loaded;
}

void read_entry(const InputFile& file, const SafetensorsHeader& header, const CheckpointEntry<ParameterViews>& entry,
                std::vector<LoadedPart>& parts) {
  const ParallelLinear::State& layer = state_of(entry.layer);
  const StoredTensor weight =
      header.find(tensor_name(entry, "weight"), state_of(entry.layer).whole_weight_shape(entry.order));
  for_each_weight_part(layer, entry.parameters.weight, [&](const ShardPart& part) {
    parts.push_back(read_part(
        file, weight,
        entry.order == WeightOrder::in_out ? ShardPart{part.columns, part.rows, part.view.transposed(0, 1)} : part));
  });
  const std::string bias_name = tensor_name(entry, "bias");
  if (!layer.design.bias) {
    if (header.contains(bias_name))
      fail(Status::invalid_argument, file.path(), " has a tensor \"", bias_name,
           "\", which a layer without a bias would drop");
    return;
  }
  const StoredTensor bias = header.find(bias_name, {layer.design.out_features});
  for_each_bias_part(layer, entry.parameters.bias,
                     [&](const ShardPart& part) { parts.push_back(read_part(file, bias, part)); });
}

void write_tensor(detail::ReplacingFile& file, const StoredTensor& tensor, const ConstView& whole) {
  std::vector<std::byte> bytes(batch * size_of(tensor.type));
  for_each_batch(whole.shape().elements(), batch, [&](Range elements) {
    for_each_box(whole, elements, [&](const ConstView& box) {
      const Index count = box.shape().elements();
      if (!encode_numbers(whole.dtype(), Tensor::copy_of(box).view().data(), tensor.type, bytes.data(), count)) {
        fail(Status::limit_exceeded, "the tensor \"", tensor.name, "\" has a value too large for ", tensor.type);
      }
      file.append(std::span(bytes).first(count * size_of(tensor.type)));
    });
  });
}

}  // namespace

void load_safetensors(const Group& group, const std::string& path,
                      const std::vector<CheckpointEntry<ParameterViews>>& entries) {
  const DefaultFloatMode mode;
  std::vector<LoadedPart> parts;
  agree(group, "load_safetensors", [&](Terms& terms) {
    check_entries(group, entries, terms);
    terms.add("path", path);
  });
  agree(group, "load_safetensors", [&](Terms& terms) {
    const InputFile file(path);
    const SafetensorsHeader header(file);
    terms.add("the file's size", file.size());
    for (const auto& entry : entries) read_entry(file, header, entry, parts);
  });
  for (const LoadedPart& part : parts) state_of(group).backend->copy(part.values, part.target, nullptr);
  for (const auto& entry : entries) finish_shard(state_of(entry.layer), entry.parameters);
}

void save_safetensors(const Group& group, const std::string& path,
                      const std::vector<CheckpointEntry<ConstParameterViews>>& entries, const SaveOptions& options) {
  const DefaultFloatMode mode;
  const auto on_root = [&](const auto& work) {
    agree(group, "save_safetensors", [&](Terms&) {
      if (group.rank() == 0) work();
    });
  };
  std::vector<StoredTensor> tensors;
  agree(group, "save_safetensors", [&](Terms& terms) {
    check_entries(group, entries, terms);
    if (options.stored_type) check_enum("stored_type", *options.stored_type);
    terms.add("path", path);
    terms.add("stored_type", options.stored_type ? name(*options.stored_type) : "the layers' own");
    for (const auto& entry : entries) {
      const StoredType type = options.stored_type.value_or(stored_type_of(entry.layer.dtype()));
      tensors.push_back({tensor_name(entry, "weight"), type, state_of(entry.layer).whole_weight_shape(entry.order)});
      if (entry.layer.has_bias()) tensors.push_back({tensor_name(entry, "bias"), type, {entry.layer.out_features()}});
    }
  });

  std::optional<detail::ReplacingFile> file;
  on_root([&] {
    const std::string header = encode_safetensors_header(tensors);
    file.emplace(path).append(std::as_bytes(std::span(header)));
  });
  // One layer at a time is whole, on rank 0.
  auto tensor = tensors.begin();
  for (const auto& entry : entries) {
    const ParallelLinear& layer = entry.layer;
    Parameters whole;
    on_root([&] {
      whole.weight = Tensor(state_of(entry.layer).whole_weight_shape(entry.order), layer.dtype(), group.device());
      if (layer.has_bias()) whole.bias = Tensor({layer.out_features()}, layer.dtype(), group.device());
    });
    layer.gather(entry.parameters, whole, entry.order);
    on_root([&] {
      write_tensor(*file, *tensor++, whole.weight);
      if (layer.has_bias()) write_tensor(*file, *tensor++, whole.bias);
    });
  }
  on_root([&] { file->commit(); });
}

}  // namespace tesseral
