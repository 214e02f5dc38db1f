# These need Debian's ecTrans, as the oracle and for its programs.
oracle_headers = '/usr/include' / multiarch / 'ectrans'
if ectrans_interface != '1.1' or not fs.exists(oracle_headers / 'inv_trans.h')
  subdir_done()
endif

clients = []
foreach precision : ['dp', 'sp']
  as_a_model = {
    'fortran_args': ['-I' + oracle_headers, '-I' + fiat_modules / '../parkind_' + precision, '-ffree-line-length-none'],
    'dependencies': [
      fiat,
      fortran_compiler.find_library('trans_' + precision),
      fortran_compiler.find_library('parkind_' + precision),
    ],
    'override_options': no_unity + ['optimization=0', 'warning_level=0'],
  }
  clients += executable('client_' + precision, 'client.F90', kwargs: as_a_model)
  if precision == 'dp'
    clients += executable('misuse', 'misuse.F90', kwargs: as_a_model)
    clients += executable('restart', 'restart.F90', kwargs: as_a_model)
  endif
  # The current interface, beside the one that the oracle has.
  entries = custom_target(
    output: ['entries_@0@.f90'.format(precision), 'entries_@0@.cpp'.format(precision)],
    command: [generate, 'entries', 'current', precision, '@OUTPUT@'],
    depend_files: generator_inputs,
  )
  clients += shared_library('trans_' + precision, entries, soversion: '1', kwargs: stand_in_options)
endforeach
run_command(generate, 'package', 'current', meson.current_build_dir(), check: true)

stand_in_tests = {
  'env': {'TESSERAL_BUILD': meson.project_build_root(), 'TESSERAL_MPIRUN': mpirun.full_path()},
  'depends': [stand_ins, clients],
  'timeout': 600,
}
foreach name : ['benchmark', 'differential', 'package', 'refusals']
  suites = name in ['benchmark', 'package'] ? ['ectrans', 'slow'] : ['ectrans']
  suites += name == 'differential' ? ['sanitized'] : []
  test('ectrans ' + name, python, args: ['-B', files('test_@0@.py'.format(name))], suite: suites, kwargs: stand_in_tests)
endforeach

transi_client = executable(
  'transi_client',
  'transi_client.c',
  dependencies: [compiler.find_library('transi_dp'), compiler.find_library('m')],
)
test('transi', python, args: ['-B', files('test_clients.py'), transi_client], suite: 'ectrans', kwargs: stand_in_tests)

if fs.exists('/usr/include' / multiarch / 'atlas/library.h')
  atlas_libraries = []
  foreach name : ['atlas_ecmwf', 'eckit', 'eckit_mpi']
    atlas_libraries += compiler.find_library(name)
  endforeach
  atlas_client = executable(
    'atlas_client',
    'atlas_client.cpp',
    dependencies: atlas_libraries,
    override_options: ['optimization=0', 'cpp_std=c++17'],
  )
  test('Atlas', python, args: ['-B', files('test_clients.py'), atlas_client], suite: 'ectrans', kwargs: stand_in_tests)
endif
