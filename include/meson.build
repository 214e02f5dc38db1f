# What another project needs to build against an installed Tesseral.
install_subdir('tesseral', install_dir: get_option('includedir'), exclude_directories: 'detail', exclude_files: has_mpi ? [] : ['mpi.h', 'mpi.hpp'])

paths = {
  'HAS_MPI': has_mpi ? 'TRUE' : 'FALSE',
  'COMPILERS': has_mpi ? ' Compile with mpicc or mpicxx.' : '',
  'VERSION': meson.project_version(),
  'LIB_TO_PREFIX': relative_paths['lib_to_prefix'],
  'LIBDIR': get_option('libdir'),
  'INCLUDEDIR': get_option('includedir'),
}
pkgconfig_folder = get_option('libdir') / 'pkgconfig'
# CMake searches share/ on every system. On Debian it skips lib64, which Meson may choose.
cmake_folder = 'share/cmake/tesseral'
packages = {
  'tesseral.pc': pkgconfig_folder,
  'tesseralConfig.cmake': cmake_folder,
  'tesseralConfigVersion.cmake': cmake_folder,
}
if has_fortran
  packages += {'tesseral-fortran.pc': pkgconfig_folder}
endif
foreach name, folder : packages
  configure_file(
    input: 'packages' / name + '.in',
    output: name,
    configuration: paths,
    install_dir: folder,
  )
endforeach
