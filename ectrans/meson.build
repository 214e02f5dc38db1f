# libtrans_dp and libtrans_sp, with ecTrans's interface. They are built where fiat is found.
# fiat must use the same MPI, which is only known of the default one.
wants_ectrans = get_option('ectrans').disable_auto_if(is_wheel or meson.is_subproject() or get_option('mpi') != '')
has_ectrans = false
if wants_ectrans.disabled() or not add_languages('fortran', native: false, required: wants_ectrans)
  subdir_done()
endif
fortran_compiler = meson.get_compiler('fortran')

# fiat has no pkg-config file. These are the folders of its own installer, and of Debian's.
fiat_prefix = get_option('fiat')
multiarch = run_command(compiler.cmd_array(), '-print-multiarch', check: false).stdout().strip()
fiat_modules = ''
foreach folder : ['module/fiat', 'include/fiat', 'lib' / multiarch / 'fortran/gfortran-mod-15/fiat']
  if fs.exists(fiat_prefix / folder / 'mpl_module.mod')
    fiat_modules = fiat_prefix / folder
  endif
endforeach
fiat_folders = [fiat_prefix / 'lib', fiat_prefix / 'lib64', fiat_prefix / 'lib' / multiarch]
if fiat_modules == '' or not fortran_compiler.find_library('fiat', dirs: fiat_folders, required: false).found()
  assert(not wants_ectrans.enabled(), 'the stand-in for ecTrans needs fiat, which is not in ' + fiat_prefix)
  subdir_done()
endif
fiat = declare_dependency(
  compile_args: '-I' + fiat_modules,
  dependencies: fortran_compiler.find_library('fiat', dirs: fiat_folders),
)
has_ectrans = true

# Descriptors of Fortran's arrays are declared in a header of the Fortran compiler's.
fortran_headers = run_command(fortran_compiler.cmd_array(), '-print-file-name=include', check: false).stdout().strip()
stand_in_headers = declare_dependency(
  include_directories: '.',
  compile_args: '-idirafter' + fortran_headers,
  dependencies: tesseral_dep,
)
stand_in_dep = declare_dependency(
  link_whole: [
    static_library(
      'stand_in',
      files(
        'arguments.cpp',
        'bands.cpp',
        'diagnostics.cpp',
        'global_fields.cpp',
        'inquiries.cpp',
        'resolution.cpp',
        'setup.cpp',
        'transforms.cpp',
      ),
      dependencies: stand_in_headers,
      override_options: 'optimization=1',
      pic: true,
    ),
    static_library('fiat_calls', 'fiat_calls.f90', dependencies: fiat, override_options: no_unity, pic: true),
  ],
  dependencies: [stand_in_headers, fiat],
)

# Both libraries export run_routine() and the routines, so a program that links both has one SETUP_TRANS0.
stand_in_options = {
  'dependencies': stand_in_dep,
  'link_args': '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
  'link_depends': files('exports.map'),
  'override_options': no_unity,
}
generate = [find_program('python3'), '-B', files('generate.py')]
generator_inputs = files('interface.py', 'ectrans-config.cmake.in', 'ectrans-config-version.cmake.in')

# A folder of their own keeps them from shadowing a real ecTrans.
stand_in_folder = get_option('libdir') / 'tesseral/ectrans'
ectrans_interface = get_option('ectrans_interface')
stand_ins = []
foreach precision : ['dp', 'sp']
  entries = custom_target(
    output: ['entries_@0@.f90'.format(precision), 'entries_@0@.cpp'.format(precision)],
    command: [generate, 'entries', ectrans_interface, precision, '@OUTPUT@'],
    depend_files: generator_inputs,
  )
  stand_ins += shared_library(
    'trans_' + precision,
    entries,
    # Debian's, for the programs that are linked with its ecTrans.
    soversion: ectrans_interface == '1.1' ? '0d' : '1',
    install: true,
    install_dir: stand_in_folder,
    install_rpath: '$ORIGIN/../..',
    kwargs: stand_in_options,
  )
endforeach

# Naming the inputs makes Meson run this again when they change.
run_command(generate, 'package', ectrans_interface, meson.current_build_dir(), generator_inputs, check: true)
install_subdir(meson.current_build_dir() / 'include', install_dir: stand_in_folder)
foreach name : ['ectrans-config.cmake', 'ectrans-config-version.cmake']
  install_data(meson.current_build_dir() / name, install_dir: stand_in_folder)
endforeach
