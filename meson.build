project(
  'tesseral', 'c', 'cpp',
  version: '0.3.0',
  meson_version: '>=0.61.0',
  # Most of a file's compile time goes to the standard headers, so a target's files are compiled as one unit.
  default_options: ['cpp_std=c++20', 'buildtype=release', 'warning_level=2', 'unity=on', 'unity_size=100'],
)

# GCC 12 warns of overlapping copies inside std::string where there are none (its bug 105329).
compiler = meson.get_compiler('cpp')
if compiler.get_id() == 'gcc' and compiler.version().startswith('12')
  add_project_arguments('-Wno-restrict', language: 'cpp')
endif
# GCC takes a source file inside a unity build for a header.
add_project_arguments(compiler.get_supported_arguments('-Wno-subobject-linkage'), language: 'cpp')
# From 1.4, Meson has the standard containers check every index, even in a release build such as the wheel's.
if meson.version().version_compare('>=1.4') and get_option('buildtype') == 'release'
  add_project_arguments('-U_GLIBCXX_ASSERTIONS', language: 'cpp')
endif

# For the tests' own code and the references, whose checking would take longer than the library's.
unsanitized = get_option('b_sanitize') == 'none' ? [] : ['-fno-sanitize=all']

fs = import('fs')

# MPI's C interface is all that is used. Its C++ bindings would only add a library to link.
has_mpi = get_option('mpi') != 'none'
if not has_mpi
  found_mpi = []
elif get_option('mpi') == ''
  found_mpi = dependency('mpi', language: 'c', include_type: 'system')
else
  found_mpi = dependency(get_option('mpi'), include_type: 'system')
endif
mpi = declare_dependency(dependencies: found_mpi, compile_args: ['-DOMPI_SKIP_MPICXX', '-DMPICH_SKIP_MPICXX'])
blas = dependency(get_option('blas'), include_type: 'system')
json = dependency('nlohmann_json', include_type: 'system')
highway = dependency('libhwy', include_type: 'system')
dl = compiler.find_library('dl', required: false)
no_unity = ['unity=off']
public_includes = include_directories('include')

# Installed files find each other by relative paths, so the tree can be moved. A wheel has them all in one folder.
is_wheel = get_option('wheel')
has_python = is_wheel or get_option('python') != ''
if has_python
  package_python = import('python').find_installation(get_option('python'))
  package_folder = package_python.get_install_dir(pure: false) / 'tesseral'
endif
library_folder = is_wheel ? package_folder : get_option('libdir')
program_folder = is_wheel ? package_folder : get_option('bindir')
relative_paths = {}
foreach name, folder : {'bin': get_option('bindir'), 'lib': get_option('libdir')}
  steps = []
  foreach part : folder.split('/')
    steps += '..'
  endforeach
  relative_paths += {name + '_to_prefix': fs.is_absolute(folder) ? get_option('prefix') : '/'.join(steps)}
endforeach

subdir('src')
subdir('cuda')
subdir('fortran')
subdir('ectrans')
subdir('python')

# A project that has Tesseral inside it gets the program only if it asks. The program itself calls MPI.
wants_program = get_option('program').disable_auto_if(meson.is_subproject())
netcdf = dependency(has_mpi ? 'netcdf' : '', include_type: 'system', required: has_mpi ? wants_program : false)
cli11 = dependency(has_mpi ? 'CLI11' : '', include_type: 'system', required: has_mpi ? wants_program : false)
utf8proc = dependency(has_mpi ? 'libutf8proc' : '', include_type: 'system', required: has_mpi ? wants_program : false)
if netcdf.found() and cli11.found() and utf8proc.found()
  subdir('test/reference')
  subdir('cli')
  installed_libraries = is_wheel ? '$ORIGIN' : '$ORIGIN' / relative_paths['bin_to_prefix'] / library_folder
  # Defined here so that it lands at the top of the build folder.
  program = executable(
    'tesseral',
    cli_main,
    dependencies: [cli_dep, cli11],
    override_options: cli_text_options,
    install: true,
    install_dir: program_folder,
    install_rpath: installed_libraries + (eccodes_rpath == '' ? '' : ':' + installed_libraries / eccodes_rpath),
  )
elif get_option('tests')
  error('the tests need the program, and so MPI')
endif

if not is_wheel
  subdir('include')
endif
if is_variable('program') and not is_wheel and not meson.is_subproject()
  subdir('docs/examples')
  subdir('bench')
endif
if get_option('tests')
  subdir('test')
endif
