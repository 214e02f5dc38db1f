# What another project needs to build against an installed Tesseral.
install_subdir('tesseral', install_dir: get_option('includedir'), exclude_directories: 'detail')

paths = {
  'VERSION': meson.project_version(),
  'LIB_TO_PREFIX': relative_paths['lib_to_prefix'],
  'INCLUDEDIR': get_option('includedir'),
}
packages = {
  'tesseral.pc': 'pkgconfig',
  'tesseralConfig.cmake': 'cmake/tesseral',
  'tesseralConfigVersion.cmake': 'cmake/tesseral',
}
if has_fortran
  packages += {'tesseral-fortran.pc': 'pkgconfig'}
endif
foreach name, folder : packages
  configure_file(
    input: 'packages' / name + '.in',
    output: name,
    configuration: paths,
    install_dir: get_option('libdir') / folder,
  )
endforeach
