# Plain oracles that share no code with the library. `tesseral validate` uses them too.
reference_dep = declare_dependency(
  include_directories: include_directories('..'),
  link_with: static_library('reference', 'convolution.cpp', 'dense.cpp', 'direct_sums.cpp', cpp_args: unsanitized),
)
