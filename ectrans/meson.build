# The libraries with ecTrans's interface. They are built where fiat is found.
# fiat must use the same MPI, which is only known of the default one.
wants_ectrans = get_option('ectrans').disable_auto_if(is_wheel or meson.is_subproject() or get_option('mpi') != '')
has_ectrans = false
has_oracle = false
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
# A compiler that does not search the system's folders, such as conda's, comes with another MPI than the system's fiat.
if fiat_prefix == '/usr'
  fiat_folders = []
endif
if fiat_modules == '' or not fortran_compiler.find_library('fiat', dirs: fiat_folders, required: false).found()
  assert(not wants_ectrans.enabled(), 'the stand-in for ecTrans needs fiat, which this Fortran compiler does not find in ' + fiat_prefix)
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
        'device_arrays.cpp',
        'diagnostics.cpp',
        'fourier_procedure.cpp',
        'global_fields.cpp',
        'inquiries.cpp',
        'machine.cpp',
        'resolution.cpp',
        'setup.cpp',
        'transforms.cpp',
      ),
      dependencies: stand_in_headers,
      override_options: 'optimization=1',
      pic: true,
    ),
    static_library('fiat_calls', 'abort_trans_mod.f90', 'fiat_calls.f90', dependencies: fiat, override_options: no_unity, pic: true),
  ],
  dependencies: [stand_in_headers, fiat, dl],
)

stand_in_options = {
  'link_args': '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
  'link_depends': files('exports.map'),
}
generate = [find_program('python3'), '-B', files('generate.py')]
generator_inputs = files(
  'abort_trans_mod.f90',
  'ectrans-config-version.cmake.in',
  'ectrans-config.cmake.in',
  'interface.py',
  'transi/transi.h',
  'transi/version.h.in',
)
# A change to one of these makes Meson write the package again.
foreach input : generator_inputs
  fs.read(input)
endforeach
package_arguments = [fiat_prefix, fortran_compiler.cmd_array()]

ectrans_interface = get_option('ectrans_interface')

# Each interface's libraries, as names and arguments. The first is the common one, which has the state; the others link it.
# The tests build the current interface's too. Those have the same names, so they must be declared in another folder.
stand_in_libraries = {}
foreach interface : ectrans_interface == 'current' ? ['current'] : [ectrans_interface, 'current']
  libraries = []
  foreach entry : run_command(generate, 'libraries', interface, check: true).stdout().split()
    variant = entry.split(':')[0]
    stem = 'entries_@0@_@1@'.format(interface.underscorify(), variant)
    entries = custom_target(
      output: [stem + '.f90', stem + '.cpp'],
      command: [generate, 'entries', interface, variant, '@OUTPUT@'],
      depend_files: generator_inputs,
    )
    needs = variant == 'common' ? stand_in_dep : stand_in_headers
    libraries += [[entry.split(':')[1], {'sources': entries, 'dependencies': needs} + stand_in_options]]
  endforeach
  transi_sources = files('transi/fields.cpp', 'transi/resolutions.cpp', 'transi/versions.cpp')
  libraries += [['transi_dp', {'sources': transi_sources, 'dependencies': [stand_in_headers, fiat]} + stand_in_options]]
  stand_in_libraries += {interface: libraries}
endforeach

run_command(generate, 'package', ectrans_interface, meson.current_build_dir(), package_arguments, check: true)
configure_file(input: 'find-early.cmake', output: 'find-early.cmake', copy: true)

# A folder of their own keeps them from shadowing a real ecTrans.
stand_in_folder = get_option('libdir') / 'tesseral/ectrans'
installed = {'install': true, 'install_dir': stand_in_folder, 'install_rpath': '$ORIGIN:$ORIGIN/../..'}
if ectrans_interface == '1.1'
  # Debian's, for the programs that are linked with its ecTrans.
  installed += {'soversion': '0d'}
endif

stand_ins = []
foreach each : stand_in_libraries[ectrans_interface]
  stand_ins += shared_library(
    each[0],
    cpp_args: '-I' + meson.current_build_dir() / 'include',
    link_with: stand_ins.get(0, []),
    override_options: no_unity + ['optimization=1'],
    kwargs: each[1] + installed,
  )
endforeach
alias_target('stand_ins', stand_ins)

# The tests and benchmarks are programs on Debian's ecTrans, which are then run on either library.
oracle_headers = '/usr/include' / multiarch / 'ectrans'
has_oracle = (
  ectrans_interface == '1.1'
  and fs.exists(oracle_headers / 'inv_trans.h')
  and fortran_compiler.find_library('trans_dp', required: false).found()
)
on_debians_ectrans = {}
foreach precision : has_oracle ? ['dp', 'sp'] : []
  on_debians_ectrans += {
    precision: {
      'fortran_args': ['-I' + oracle_headers, '-I' + fiat_modules / '../parkind_' + precision, '-ffree-line-length-none'],
      'dependencies': [
        fiat,
        fortran_compiler.find_library('trans_' + precision),
        fortran_compiler.find_library('parkind_' + precision),
      ],
      'override_options': no_unity + ['optimization=0', 'warning_level=0'],
    },
  }
endforeach

install_subdir(meson.current_build_dir() / 'include', install_dir: stand_in_folder)
foreach name : ['ectrans-config.cmake', 'ectrans-config-version.cmake', 'find-early.cmake']
  install_data(meson.current_build_dir() / name, install_dir: stand_in_folder)
endforeach
