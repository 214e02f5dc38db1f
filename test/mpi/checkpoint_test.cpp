#include <sys/resource.h>
#include <unistd.h>

#include <cmath>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

#include "mpi/layers.hpp"

using namespace test;
namespace fs = std::filesystem;

namespace {

/// An empty folder that all ranks share.
class Folder {
 public:
  Folder() {
    const int owner = of_all_ranks(getpid()).front();
    path_ = fs::temp_directory_path() / ("tesseral test " + std::to_string(owner));
    if (world_rank() == 0) fs::create_directories(path_);
    barrier();
  }
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder() {
    barrier();
    if (world_rank() == 0) fs::remove_all(path_);
  }

  std::string file(const char* name = "model.safetensors") const { return path_ / name; }
  auto files() const { return std::distance(fs::directory_iterator(path_), {}); }

  std::string write(const std::string& bytes) const {
    barrier();
    if (world_rank() == 0) std::ofstream(file(), std::ios::binary) << bytes;
    barrier();
    return file();
  }

 private:
  fs::path path_;
};

std::string bytes_of(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

std::string with_header(const std::string& json, std::uint64_t length) {
  return std::string(reinterpret_cast<const char*>(&length), 8) + json;
}

/// The bytes of one tensor in a file.
std::string stored_bytes(const std::string& path, const std::string& name) {
  const std::string all = bytes_of(path);
  std::uint64_t length = 0;
  all.copy(reinterpret_cast<char*>(&length), 8);
  const std::array<std::size_t, 2> offsets = nlohmann::json::parse(all.substr(8, length))[name]["data_offsets"];
  return all.substr(8 + length + offsets[0], offsets[1] - offsets[0]);
}

std::vector<ts::ParallelLinear> model(const ts::Group& group, DType dtype) {
  return {ts::ColumnParallelLinear(group, 5, 12, {.dtype = dtype, .layout = ts::ColumnLayout::merged_qkv(4, 1, 2)}),
          ts::ColumnParallelLinear(group, 5, 14, {.dtype = dtype, .layout = ts::ColumnLayout::gate_up()}),
          ts::RowParallelLinear(group, 7, 5, {.dtype = dtype}),
          ts::ParallelLMHead(group, 5, 9, {.dtype = dtype, .bias = false})};
}

}  // namespace

RANKS_CASE("a checkpoint saved at one group size loads bit for bit at another", "[layers]") {
  const Folder folder;
  const ts::Group all = world();
  const ts::Group some = all.split(world_rank() < 2 ? 0 : 1);
  for (const DType dtype : both_precisions) {
    for (const ts::WeightOrder order : {ts::WeightOrder::out_in, ts::WeightOrder::in_out}) {
      const std::vector<ts::ParallelLinear> saving = model(all, dtype);
      const std::vector<ts::ParallelLinear> loading = model(some, dtype);
      std::vector<ts::Parameters> parameters;
      std::vector<ts::CheckpointEntry<ts::ConstParameterViews>> saved;
      std::vector<ts::CheckpointEntry<ts::ParameterViews>> wanted;
      for (std::size_t i = 0; i < saving.size(); ++i) {
        saved.push_back({std::to_string(i), saving[i],
                         parameters.emplace_back(saving[i].make_parameters(ts::Init::kaiming_uniform(i))), order});
        wanted.push_back({std::to_string(i), loading[i], parameters.emplace_back(loading[i].make_parameters()), order});
        fill(parameters.back().weight, test::nan);
      }
      save_safetensors(all, folder.file(), saved);
      load_safetensors(some, folder.file(), wanted);
      for (std::size_t i = 0; i < saving.size(); ++i) {
        const ts::Parameters expected = loading[i].make_parameters(ts::Init::kaiming_uniform(i));
        CHECK(same_bits(wanted[i].parameters.weight, expected.weight));
        if (loading[i].has_bias()) CHECK(same_bits(wanted[i].parameters.bias, expected.bias));
      }
    }
  }
  CHECK(folder.files() == 1);
}

RANKS_CASE("whole tensors load and gather in either order", "[layers]") {
  const ts::Group group = world();
  for (const ts::ParallelLinear& layer : model(group, DType::f64)) {
    const reference::DenseLayer dense = random_dense(layer);
    const ts::Tensor swapped = ts::Tensor::copy_of(tensor(dense.weight, {dense.out, dense.in}).view().transposed(0, 1));
    ts::Parameters shard = layer.make_parameters();
    layer.load({swapped, layer.has_bias() ? tensor(dense.bias, {dense.out}) : ts::Tensor()}, shard,
               ts::WeightOrder::in_out);
    CHECK(gathered(layer, shard) == concatenated(dense.weight, dense.bias));
    ts::Parameters whole;
    const bool wants = world_rank() == world_size() - 1;
    if (wants) whole.weight = ts::Tensor(swapped.shape(), DType::f64, group.device());
    if (wants && layer.has_bias()) whole.bias = ts::Tensor({dense.out}, DType::f64, group.device());
    layer.gather(shard, whole, ts::WeightOrder::in_out);
    if (wants) CHECK(same_bits(whole.weight, swapped));
  }
}

RANKS_CASE("every stored type is read and rounded as PyTorch does it", "[layers]") {
  const Folder folder;
  const std::string fixture = fixture_path("types.safetensors");
  const ts::Group group = world();
  const ts::RowParallelLinear layer(group, 16, 9, {.bias = false});
  const auto read = [&](const std::string& name) {
    ts::Parameters shard = layer.make_parameters();
    load_safetensors(group, fixture, {{name, layer, shard}});
    return shard;
  };
  const ts::Parameters source = read("F64");
  for (const ts::StoredType type :
       {ts::StoredType::f64, ts::StoredType::f32, ts::StoredType::f16, ts::StoredType::bf16}) {
    const std::string type_name = name(type);
    CAPTURE(type_name);
    CHECK(same_bits(read(type_name).weight, read(type_name + "_widened").weight));
    save_safetensors(group, folder.file(), {{"", layer, source}}, {.stored_type = type});
    CHECK(stored_bytes(folder.file(), "weight") == stored_bytes(fixture, type_name + ".weight"));
  }
}

RANKS_CASE("a bad checkpoint is refused by name, and changes no parameter", "[four]") {
  const Folder folder;
  const ts::Group group = world();
  const ts::ColumnParallelLinear first(group, 2, 4);
  const ts::ParallelLMHead six(group, 2, 6, {.bias = false});
  const ts::ParallelLMHead five(group, 2, 5, {.bias = false});
  save_safetensors(group, folder.file(),
                   {{"first", first, first.make_parameters()}, {"head", six, six.make_parameters()}});
  const std::string good = bytes_of(folder.file());

  ts::Parameters kept = first.make_parameters(ts::Init::kaiming_uniform(1));
  ts::Parameters head = six.make_parameters();
  const auto load = [&](const std::string& path, const char* name, const ts::ParallelLinear& layer) {
    load_safetensors(group, path, {{"first", first, kept}, {name, layer, head}});
  };
  CHECK_REFUSED_TOGETHER(load(folder.file(), "head", five), shape_mismatch, "\"head.weight\"", "[6, 2]", "[5, 2]");
  CHECK_REFUSED_TOGETHER(load(folder.file(), "tail", six), file, "no tensor \"tail.weight\"");
  CHECK_REFUSED_TOGETHER(load(folder.file("absent"), "head", six), file, "absent", "No such file");
  CHECK_REFUSED_TOGETHER(
      load_safetensors(group, folder.file(),
                       {{"first", ts::ColumnParallelLinear(group, 2, 4, {.bias = false}), {kept.weight}}}),
      invalid_argument, "\"first.bias\"");
  CHECK_REFUSED_TOGETHER(load(folder.write(good.substr(0, good.size() - 1)), "head", six), file, "\"head.weight\"",
                         "truncated");
  CHECK_REFUSED_TOGETHER(load(folder.write(good.substr(0, 30)), "head", six), file, "truncated");
  CHECK_REFUSED_TOGETHER(load(folder.write(""), "head", six), file, "0 bytes");
  CHECK_REFUSED_TOGETHER(load(folder.write(with_header("{}", 100'000'001)), "head", six), file, "100000001", "100 MB");
  CHECK_REFUSED_TOGETHER(load(folder.write(with_header("[1,", 3)), "head", six), file, "JSON");
  const auto load_entry = [&](const std::string& entry) {
    const std::string json = R"({"first.weight":)" + entry + "}";
    load(folder.write(with_header(json, json.size()) + std::string(64, '\0')), "head", six);
  };
  CHECK_REFUSED_TOGETHER(load_entry(R"({"dtype":"I64","shape":[4,2],"data_offsets":[0,64]})"), dtype_mismatch,
                         "first.weight", "I64");
  CHECK_REFUSED_TOGETHER(load_entry(R"({"dtype":"F64","shape":[4,2],"data_offsets":[0,32]})"), file, "32 bytes", "64");
  CHECK_REFUSED_TOGETHER(load_entry(R"({"dtype":"F64","shape":[4,2],"data_offsets":[-8,56]})"), file, "malformed");
  CHECK(same_bits(kept.weight, first.make_parameters(ts::Init::kaiming_uniform(1)).weight));
}

RANKS_CASE("a failed save leaves the old file whole, and nothing else", "[four]") {
  const Folder folder;
  const ts::Group group = world();
  const ts::ColumnParallelLinear layer(group, 100, 100);
  ts::Parameters parameters = layer.make_parameters();
  fill(parameters.bias, 65520);
  const std::string path = folder.write("earlier work");
  CHECK_REFUSED_TOGETHER(
      save_safetensors(group, path, {{"a", layer, parameters}}, {.stored_type = ts::StoredType::f16}), limit_exceeded,
      "\"a.bias\"", "F16");
  CHECK_REFUSED_TOGETHER(save_safetensors(group, path, {{"a", layer, parameters}, {"a", layer, parameters}}),
                         invalid_argument, "\"a.weight\"");
  CHECK_REFUSED_TOGETHER(save_safetensors(group, folder.file("nowhere/model"), {{"a", layer, parameters}}), file,
                         "nowhere");

  // A limit on the size of files stands in for a full disk.
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit full{4096, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &full);
  const Outcome outcome = outcome_of([&] { save_safetensors(group, path, {{"a", layer, parameters}}); });
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);
  CHECK(outcome.is(ts::Status::file, {"cannot write"}));
  barrier();
  CHECK(bytes_of(path) == "earlier work");
  CHECK(folder.files() == 1);
}
