// Usage: mpirun -n RANKS gpt2_layers MODEL FOLDER
// Runs three of GPT-2's layers on FOLDER/x, writes their outputs beside it, and saves the layers again.

#include <cmath>
#include <fstream>
#include <string>
#include <tesseral/mpi.hpp>
#include <tesseral/tesseral.hpp>

namespace ts = tesseral;

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  if (argc != 3) MPI_Abort(MPI_COMM_WORLD, 2);
  const std::string folder = argv[2];
  const ts::Group tp = ts::from_mpi(MPI_COMM_WORLD);
  constexpr ts::DType f32 = ts::DType::f32;
  const ts::ColumnParallelLinear attention(
      tp, 768, 2304, {.dtype = f32, .gather_output = true, .layout = ts::ColumnLayout::merged_qkv(12, 12, 64)});
  const ts::ColumnParallelLinear up(tp, 768, 3072, {.dtype = f32});
  const ts::RowParallelLinear down(tp, 3072, 768, {.dtype = f32});
  const ts::ParallelLMHead head(tp, 768, 50257, {.dtype = f32, .bias = false});
  std::array parameters{attention.make_parameters(), up.make_parameters(), down.make_parameters(),
                        head.make_parameters()};
  const std::vector<ts::CheckpointEntry<ts::ParameterViews>> entries{
      {"h.0.attn.c_attn", attention, parameters[0], ts::WeightOrder::in_out},
      {"h.0.mlp.c_fc", up, parameters[1], ts::WeightOrder::in_out},
      {"h.0.mlp.c_proj", down, parameters[2], ts::WeightOrder::in_out},
      {"wte", head, parameters[3]}};
  load_safetensors(tp, argv[1], entries);
  save_safetensors(tp, folder + "/saved.safetensors", entries);

  constexpr ts::Index samples = 16;
  const auto bytes = [](ts::Tensor& tensor) { return tensor.shape().elements() * size_of(tensor.dtype()); };
  ts::Tensor x({samples, 768}, f32);
  std::ifstream(folder + "/x", std::ios::binary).read(static_cast<char*>(x.view().data()), bytes(x));
  const auto write = [&](const char* name, ts::Tensor tensor) {
    if (tp.rank() == 0)
      std::ofstream(folder + "/" + name, std::ios::binary)
          .write(static_cast<char*>(tensor.view().data()), bytes(tensor));
  };
  const auto forward = [](const ts::ParallelLinear& layer, const ts::Tensor& input, const ts::Parameters& shard) {
    ts::Tensor output({samples, layer.output_width()}, f32);
    layer.forward(input, shard, output);
    return output;
  };
  write("attention", forward(attention, x, parameters[0]));

  ts::Tensor hidden = forward(up, x, parameters[1]);
  for (float& h : std::span(hidden.data<float>(), hidden.shape().elements()))
    h *= (1 + std::tanh(0.7978845608F * (h + 0.044715F * h * h * h))) / 2;
  write("mlp", forward(down, hidden, parameters[2]));

  const ts::Tensor local = forward(head, x, parameters[3]);
  ts::Tensor logits({samples, 50257}, f32);
  ts::Tensor tokens({samples}, ts::DType::i64);
  gather(tp, local, logits, {-1, ts::Partition::padded(50257, tp.size())});
  head.argmax(local, tokens);
  write("logits", std::move(logits));
  write("tokens", std::move(tokens));
  MPI_Finalize();
}
