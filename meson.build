project(
  'tesseral', 'c', 'cpp',
  version: '0.1.0',
  meson_version: '>=0.61.0',
  default_options: ['cpp_std=c++20', 'buildtype=release', 'warning_level=2'],
)

# GCC 12 warns of overlapping copies inside std::string where there are none (its bug 105329).
compiler = meson.get_compiler('cpp')
if compiler.get_id() == 'gcc' and compiler.version().startswith('12')
  add_project_arguments('-Wno-restrict', language: 'cpp')
endif

# MPI's C interface is all that is used. Its C++ bindings would only add a library to link.
mpi = declare_dependency(
  dependencies: dependency('mpi', language: 'c', include_type: 'system'),
  compile_args: ['-DOMPI_SKIP_MPICXX', '-DMPICH_SKIP_MPICXX'],
)
blas = dependency(get_option('blas'), include_type: 'system')
json = dependency('nlohmann_json', include_type: 'system')
highway = dependency('libhwy', include_type: 'system')
cli11 = dependency('CLI11', include_type: 'system')
dl = compiler.find_library('dl', required: false)
fs = import('fs')
public_includes = include_directories('include')

subdir('src')
subdir('cuda')
subdir('test/reference')
subdir('cli')

# Defined here so that it lands at the top of the build folder.
program = executable('tesseral', cli_main, dependencies: [cli_dep, cli11])

subdir('docs/examples')
subdir('bench')
if get_option('tests')
  subdir('test')
endif
