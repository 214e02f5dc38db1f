# These need Debian's ecTrans, as the oracle and for its programs.
if not has_oracle
  subdir_done()
endif

clients = []
foreach precision : ['dp', 'sp']
  as_a_model = on_debians_ectrans[precision]
  clients += executable('client_' + precision, 'client.F90', kwargs: as_a_model)
  if precision == 'dp'
    clients += executable('misuse', 'misuse.F90', kwargs: as_a_model)
    clients += executable('restart', 'restart.F90', kwargs: as_a_model)
  endif
endforeach

# The current interface, beside the one that the oracle has.
run_command(generate, 'package', 'current', meson.current_build_dir(), package_arguments, check: true)
configure_file(input: '../../ectrans/find-early.cmake', output: 'find-early.cmake', copy: true)
current_stand_ins = []
foreach each : stand_in_libraries['current']
  current_stand_ins += shared_library(
    each[0],
    cpp_args: '-I' + meson.current_build_dir() / 'include',
    link_with: current_stand_ins.get(0, []),
    override_options: no_unity + ['optimization=0'],
    kwargs: each[1],
  )
endforeach

stand_in_tests = {
  'env': {'TESSERAL_BUILD': meson.project_build_root(), 'TESSERAL_MPIRUN': mpirun.full_path()},
  'depends': [stand_ins, current_stand_ins, clients],
  'timeout': 600,
}
foreach name : ['benchmark', 'differential', 'package', 'refusals']
  suites = name in ['benchmark', 'package'] ? ['ectrans', 'slow'] : ['ectrans']
  suites += name == 'differential' ? ['sanitized'] : []
  test('ectrans ' + name, python, args: ['-B', files('test_@0@.py'.format(name))], suite: suites, kwargs: stand_in_tests)
endforeach

test('ectrans versions', python, args: ['-B', files('test_versions.py'), oracle_headers], suite: 'ectrans')

# The same programs run on a real GPU.
if has_cuda
  gpu_clients = []
  foreach precision, gpu_library : {'dp': current_stand_ins[3], 'sp': current_stand_ins[4]}
    headers = meson.current_build_dir() / 'include/ectrans'
    on_gpus = {
      'fortran_args': [
        '-DCURRENT',
        '-I' + headers / 'trans_gpu_' + precision,
        '-I' + headers,
        '-I' + fiat_modules / '../parkind_' + precision,
        '-ffree-line-length-none',
      ],
      'override_options': no_unity + ['optimization=0', 'warning_level=0'],
      # It stands in for a function of OpenACC's.
      'export_dynamic': true,
    }
    linked = [gpu_library, current_stand_ins[0]]
    gpu_clients += executable('client_gpu_' + precision, 'client.F90', link_with: linked, dependencies: fiat, kwargs: on_gpus)
    if precision == 'dp'
      gpu_clients += executable('arrays_emulated', 'arrays_on_gpu.F90', link_with: linked + [emulator], kwargs: on_gpus)
      executable('arrays_on_gpu', 'arrays_on_gpu.F90', link_with: linked, dependencies: [nvidia['cudart_static'], dl], kwargs: on_gpus)
    endif
  endforeach
  test(
    'ectrans on GPUs',
    python,
    args: ['-B', files('test_gpus.py'), 'arrays_emulated'],
    env: emulated + stand_in_tests['env'] + {'TESSERAL_DRAWS': '5'},
    depends: [clients, gpu_clients, emulated_module],
    suite: ['ectrans', 'cuda', 'slow'],
    timeout: 900,
  )
endif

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
