if not has_python
  subdir_done()
endif

nanobind_folder = fs.parent(run_command(package_python, '-m', 'nanobind', '--include_dir', check: true).stdout().strip())
python_headers = package_python.dependency(include_type: 'system')
nanobind_headers = declare_dependency(
  compile_args: ['-isystem', nanobind_folder / 'include', '-isystem', nanobind_folder / 'ext/robin_map/include'],
  dependencies: python_headers,
)
nanobind = static_library(
  'nanobind',
  nanobind_folder / 'src/nb_combined.cpp',
  cpp_args: '-fno-strict-aliasing',
  dependencies: nanobind_headers,
  gnu_symbol_visibility: 'hidden',
  override_options: ['warning_level=0'],
)
native_sources = files(
  '../src/c/settings.cpp',
  'native/arrays.cpp',
  'native/collectives.cpp',
  'native/convolutions.cpp',
  'native/groups.cpp',
  'native/host_communicator.cpp',
  'native/in_library.cpp',
  'native/layers.cpp',
  'native/module.cpp',
  'native/transforms.cpp',
  'native/xla.cpp',
  'xla/handlers.cpp',
)
subdir('tesseral')
