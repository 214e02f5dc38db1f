# Each part is compiled as one unit, so its files cannot share a private name. The kernels include their own file.
library_parts = {
  'kernels': files('cpu/kernels.cpp'),
  'base': files(
    'base/error.cpp',
    'base/file.cpp',
    'base/overlap.cpp',
    'base/process.cpp',
    'base/shape.cpp',
    'base/version.cpp',
    'base/view.cpp',
    'base/view_checks.cpp',
    'device/cuda_module.cpp',
    'device/open_backend.cpp',
    'device/tensor.cpp',
    'layout/equal_regions.cpp',
    'layout/grid.cpp',
    'layout/grid_kinds.cpp',
    'layout/grid_recognition.cpp',
    'layout/layout.cpp',
    'layout/layout_forms.cpp',
    'layout/nested_order.cpp',
    'layout/partition.cpp',
    'layout/rings.cpp',
    'layout/segment_table.cpp',
    'layout/spectrum.cpp',
    'math/eigenvalue_bounds.cpp',
    'math/legendre.cpp',
    'math/polar_cutoff.cpp',
    'math/quadrature.cpp',
    'math/resampling.cpp',
  ),
  'c': files(
    'c/call.cpp',
    'c/convolutions.cpp',
    'c/field_sets.cpp',
    'c/grids.cpp',
    'c/groups.cpp',
    'c/handle_table.cpp',
    'c/layers.cpp',
    'c/operators.cpp',
    'c/options.cpp',
    'c/settings.cpp',
    'c/transforms.cpp',
  ),
  'comm': files(
    'comm/agreement.cpp',
    'comm/communicator.cpp',
    'comm/connection.cpp',
    'comm/gathering.cpp',
    'comm/group.cpp',
    'comm/hosted_communicator.cpp',
    'comm/interrupts.cpp',
    'comm/mesh.cpp',
    'comm/mesh_choice.cpp',
    'comm/message_transport.cpp',
    'comm/native_rounds.cpp',
    'comm/permuting.cpp',
    'comm/redistribution.cpp',
    'comm/relayed_sum.cpp',
    'comm/replicating.cpp',
    'comm/replication.cpp',
    'comm/sharded.cpp',
    'comm/staging.cpp',
    'comm/thread_count.cpp',
  ),
  'cpu': files(
    'cpu/aligned_array.cpp',
    'cpu/butterfly.cpp',
    'cpu/cpu_backend.cpp',
    'cpu/degree_tasks.cpp',
    'cpu/elementwise.cpp',
    'cpu/fft_plan.cpp',
    'cpu/gemm.cpp',
    'cpu/legendre_tables.cpp',
    'cpu/logits.cpp',
    'cpu/order_group.cpp',
    'cpu/parallel.cpp',
    'cpu/stages.cpp',
    'cpu/stored_functions.cpp',
    'cpu/thread_pool.cpp',
  ),
  'layers': files(
    'layers/checkpoint.cpp',
    'layers/construction.cpp',
    'layers/layer_state.cpp',
    'layers/lm_head.cpp',
    'layers/matrix_products.cpp',
    'layers/parameters.cpp',
    'layers/passes.cpp',
    'layers/safetensors.cpp',
    'layers/stored_numbers.cpp',
  ),
  'mpi': has_mpi ? files('mpi/entry_points.cpp', 'mpi/mpi_communicator.cpp') : files('mpi/absent.cpp'),
  'transform': files(
    'convolution/channel_mixer.cpp',
    'convolution/convolution.cpp',
    'convolution/convolution_passes.cpp',
    'convolution/degree_major.cpp',
    'schedule/chunks.cpp',
    'schedule/itinerary.cpp',
    'schedule/problem.cpp',
    'schedule/schedule.cpp',
    'schedule/short_rings.cpp',
    'stand_in/blocked_arrays.cpp',
    'stand_in/cosine_winds.cpp',
    'stand_in/grid_means.cpp',
    'stand_in/host_batches.cpp',
    'stand_in/legendre_functions.cpp',
    'transform/chunk_arrays.cpp',
    'transform/degree_powers.cpp',
    'transform/degree_table.cpp',
    'transform/held_orders.cpp',
    'transform/iteration.cpp',
    'transform/listed_segments.cpp',
    'transform/model_sht.cpp',
    'transform/order_norms.cpp',
    'transform/pipeline.cpp',
    'transform/pipeline_call.cpp',
    'transform/real_sht.cpp',
    'transform/scalings.cpp',
    'transform/scatter.cpp',
    'transform/set_checks.cpp',
    'transform/setup.cpp',
    'transform/spectral_operators.cpp',
    'transform/transform.cpp',
    'transform/truncation_change.cpp',
    'transform/vector_sht.cpp',
  ),
}
private_includes = include_directories('.')
options_generator = find_program('../generators/options.py')
option_headers = []
foreach name : ['grid', 'group', 'linear', 'lm_head', 'spectral_convolution', 'spectrum', 'transform']
  option_headers += files('../include/tesseral' / name + '.hpp')
endforeach
configure_file(
  input: [files('../generators/options.py'), option_headers],
  output: 'option_keys.hpp',
  command: [options_generator, 'keys', '@OUTPUT@'],
)
version_define = '-DTESSERAL_VERSION="@0@"'.format(meson.project_version())
library_dependencies = [dl, blas, json, dependency('openmp'), dependency('threads'), highway]
bundled_blas = get_option('blas') == 'tesseral-openblas' ? ['-DTESSERAL_BUNDLED_BLAS'] : []

part_flags = {'cpu': bundled_blas}
if get_option('b_sanitize') != 'none'
  # Unrolled kernels would take minutes to compile, and a check of scopes would keep every vector in memory.
  part_flags += {'kernels': ['-DTESSERAL_UNROLL=', '-fno-sanitize-address-use-after-scope']}
endif

library_archives = []
foreach part, sources : library_parts
  library_archives += static_library(
    'tesseral_' + part,
    sources,
    include_directories: [public_includes, private_includes],
    dependencies: library_dependencies + (part == 'mpi' ? [mpi] : []),
    # Only explicit multiply-adds fuse, so that a value's bits do not depend on which copy of a loop computed it.
    cpp_args: ['-ffp-contract=off', '-fno-math-errno', version_define] + part_flags.get(part, []),
    gnu_symbol_visibility: 'inlineshidden',
    pic: true,
    override_options: part == 'kernels' ? no_unity : [],
  )
endforeach

library = shared_library(
  'tesseral',
  link_whole: library_archives,
  dependencies: library_dependencies + [mpi],
  link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
  link_depends: 'exports.map',
  install: true,
  install_dir: library_folder,
  # A wheel cannot hold the links of a versioned library.
  kwargs: is_wheel ? {} : {'version': meson.project_version()},
)

tesseral_dep = declare_dependency(include_directories: public_includes, link_with: library, dependencies: mpi)
meson.override_dependency('tesseral', tesseral_dep)
# The unit tests link the archives directly, to reach what the shared library hides.
internals_dep = declare_dependency(
  include_directories: [public_includes, private_includes],
  link_with: library_archives,
  dependencies: library_dependencies + [mpi],
)
