cuda_host_sources = files(
  '../src/math/legendre.cpp',
  'blas.cpp',
  'buckets.cpp',
  'cuda_backend.cpp',
  'event.cpp',
  'host_copy.cpp',
  'nccl_closing.cpp',
  'nccl_library.cpp',
  'nccl_stream.cpp',
  'nccl_transport.cpp',
  'resampling_matrices.cpp',
  'ring_fft.cpp',
  'ring_windows.cpp',
  'runtime.cpp',
)
cuda_kernel_names = ['elementwise', 'logits', 'stages']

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
cuda_objects = []
foreach name : cuda_kernel_names
  cuda_objects += custom_target(
    input: name + '.cu',
    output: name + '.o',
    depfile: name + '.d',
    command: [
      nvcc, '-std=c++20', '-O3', '-c', '@INPUT@', '-o', '@OUTPUT@', '-MD', '-MF', '@DEPFILE@',
      '-I' + meson.project_source_root() / 'include', '-I' + meson.project_source_root() / 'src',
      '-gencode=arch=compute_80,code=sm_80', '-gencode=arch=compute_90,code=[sm_90,compute_90]',
      '-Xcompiler=-fPIC,-fvisibility=hidden',
      nvcc_checks,
    ],
  )
endforeach

cuda_module = shared_module(
  'tesseral_cuda',
  cuda_host_sources,
  cuda_objects,
  include_directories: [public_includes, private_includes],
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
