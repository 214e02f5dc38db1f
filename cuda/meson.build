cuda_host_sources = files(
  '../src/math/legendre.cpp',
  '../src/math/polar_cutoff.cpp',
  'cuda_backend.cpp',
  'nccl/nccl_closing.cpp',
  'nccl/nccl_library.cpp',
  'nccl/nccl_stream.cpp',
  'nccl/nccl_transport.cpp',
  'operations/host_copy.cpp',
  'runtime/blas.cpp',
  'runtime/event.cpp',
  'runtime/runtime.cpp',
  'stages/legendre/buckets.cpp',
  'stages/legendre/resampling_matrices.cpp',
  'stages/legendre/tile_plan.cpp',
  'stages/rings/ring_fft.cpp',
  'stages/rings/ring_plan.cpp',
  'stages/rings/ring_windows.cpp',
)
cuda_kernel_names = ['kernel/self_check', 'operations/copies', 'operations/logits', 'operations/spectral_operators', 'stages/stages']
cuda_includes = include_directories('.')

nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', required: get_option('cuda'))
has_cuda = false
if nvcc.found()
  toolkit = fs.parent(fs.parent(nvcc.full_path()))
  header_folders = []
  foreach folder : [toolkit / 'include', get_option('nccl_include')]
    header_folders += folder == '' or folder == '/usr/include' ? [] : ['-isystem', folder]
  endforeach
  has_cuda = compiler.has_header('nccl.h', args: header_folders, required: get_option('cuda'))
  toolkit_libraries = fs.is_dir(toolkit / 'lib64') ? toolkit / 'lib64' : toolkit / 'lib'
  nvidia = {}
  foreach name : ['cudart_static', 'cublas', 'cufft']
    nvidia += {name: compiler.find_library(name, dirs: toolkit_libraries, required: get_option('cuda'))}
    has_cuda = has_cuda and nvidia[name].found()
  endforeach
endif
if not has_cuda
  subdir_done()
endif

cuda_headers = declare_dependency(compile_args: header_folders)
cuda_runtime = [
  cuda_headers,
  nvidia['cudart_static'],
  compiler.find_library('rt'),
  dependency('threads'),
  dl,
]

# A host function in device code is only a warning by default, and so is a spill. A user's newer nvcc may warn freely.
nvcc_checks = get_option('tests') ? ['-Werror=all-warnings', '-Xptxas=--warn-on-spills,--warning-as-error'] : []

# Meson's own CUDA support tracks no headers in the versions that this builds with.
cuda_objects = {}
all_cuda_objects = []
foreach name : cuda_kernel_names
  object = custom_target(
    input: name + '.cu',
    output: '@BASENAME@.o',
    depfile: '@BASENAME@.d',
    command: [
      nvcc, '-std=c++20', '-O3', '-c', '@INPUT@', '-o', '@OUTPUT@', '-MD', '-MF', '@DEPFILE@',
      '-I' + meson.project_source_root() / 'include', '-I' + meson.project_source_root() / 'src',
      '-I' + meson.current_source_dir(), '--expt-relaxed-constexpr',
      '-gencode=arch=compute_80,code=sm_80', '-gencode=arch=compute_90,code=[sm_90,compute_90]',
      '-Xcompiler=-fPIC,-fvisibility=hidden',
      nvcc_checks,
    ],
  )
  cuda_objects += {name: object}
  all_cuda_objects += object
endforeach

cuda_module = shared_module(
  'tesseral_cuda',
  cuda_host_sources,
  all_cuda_objects,
  include_directories: [public_includes, private_includes, cuda_includes],
  cpp_args: version_define,
  link_with: library,
  dependencies: [
    cuda_runtime,
    nvidia['cublas'],
    nvidia['cufft'],
  ],
  link_args: '-Wl,--no-undefined',
  gnu_symbol_visibility: 'inlineshidden',
  install: true,
  install_dir: library_folder,
  install_rpath: '$ORIGIN:' + toolkit_libraries,
)
