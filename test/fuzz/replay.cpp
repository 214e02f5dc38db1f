// Stands in for libFuzzer: runs a fuzz target on each file of a folder.

#include <filesystem>
#include <fstream>
#include <iostream>
#include <sstream>

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size);

int main(int argc, char** argv) {
  int inputs = 0;
  for (const auto& file : std::filesystem::directory_iterator(argv[argc - 1])) {
    std::cerr << file.path() << '\n';
    std::ostringstream input;
    input << std::ifstream(file.path(), std::ios::binary).rdbuf();
    LLVMFuzzerTestOneInput(input.view().data(), input.view().size());
    ++inputs;
  }
  return inputs > 0 ? 0 : 1;
}
