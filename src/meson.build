library_sources = files(
  'base/error.cpp',
  'base/file.cpp',
  'base/overlap.cpp',
  'base/shape.cpp',
  'base/version.cpp',
  'base/view.cpp',
  'base/view_checks.cpp',
  'comm/agreement.cpp',
  'comm/communicator.cpp',
  'comm/device_transport.cpp',
  'comm/gathering.cpp',
  'comm/group.cpp',
  'comm/mesh.cpp',
  'comm/mpi_transport.cpp',
  'comm/permuting.cpp',
  'comm/redistribution.cpp',
  'comm/replicating.cpp',
  'comm/sharded.cpp',
  'comm/staging.cpp',
  'comm/thread_count.cpp',
  'cpu/aligned_array.cpp',
  'cpu/cpu_backend.cpp',
  'cpu/dense.cpp',
  'cpu/fft_plan.cpp',
  'cpu/kernels.cpp',
  'cpu/legendre_tables.cpp',
  'cpu/stages.cpp',
  'device/cuda_module.cpp',
  'device/open_backend.cpp',
  'device/tensor.cpp',
  'layers/checkpoint.cpp',
  'layers/construction.cpp',
  'layers/layer_state.cpp',
  'layers/lm_head.cpp',
  'layers/matrix_products.cpp',
  'layers/parameters.cpp',
  'layers/passes.cpp',
  'layers/safetensors.cpp',
  'layers/stored_numbers.cpp',
  'layout/grid.cpp',
  'layout/layout.cpp',
  'layout/partition.cpp',
  'layout/spectrum.cpp',
  'math/legendre.cpp',
  'math/polar_cutoff.cpp',
  'math/quadrature.cpp',
  'schedule/chunks.cpp',
  'schedule/problem.cpp',
  'schedule/schedule.cpp',
  'transform/pipeline.cpp',
  'transform/real_sht.cpp',
  'transform/scalings.cpp',
  'transform/scatter.cpp',
  'transform/setup.cpp',
)
private_includes = include_directories('.')
version_define = '-DTESSERAL_VERSION="@0@"'.format(meson.project_version())
library_dependencies = [dl, mpi, blas, json, dependency('openmp'), highway]

# The unit tests link these objects directly, to reach what the shared library hides.
library_objects = static_library(
  'tesseral_objects',
  library_sources,
  include_directories: [public_includes, private_includes],
  dependencies: library_dependencies,
  # Only explicit multiply-adds fuse, so that a value's bits do not depend on which copy of a loop computed it.
  cpp_args: ['-ffp-contract=off', '-fno-math-errno', version_define],
  gnu_symbol_visibility: 'inlineshidden',
  pic: true,
)

library = shared_library(
  'tesseral',
  link_whole: library_objects,
  dependencies: library_dependencies,
  version: meson.project_version(),
)

tesseral_dep = declare_dependency(include_directories: public_includes, link_with: library, dependencies: mpi)
internals_dep = declare_dependency(
  include_directories: [public_includes, private_includes],
  link_with: library_objects,
  dependencies: library_dependencies,
)
