on_ranks = {'suite': 'bindings', 'timeout': 600}

c_test = executable('c_test', 'c_test.c', dependencies: [tesseral_dep, dependency('threads'), compiler.find_library('m')])
test('C on 4', mpirun, args: ['-n', '4', c_test], kwargs: on_ranks + {'suite': ['bindings', 'sanitized']})

consumer = {
  'TESSERAL_MPIRUN': mpirun.full_path(),
  'TESSERAL_BUILD': meson.project_build_root(),
  'TESSERAL_MODULES': has_cuda ? 'libtesseral_cuda.so' : '',
}
if has_fortran
  # An unallocated array may stand for an absent argument. UBSan takes gfortran's code for that as a load from null.
  absent_arrays = get_option('b_sanitize') == 'none' ? [] : ['-fno-sanitize=null']
  fortran_test = executable(
    'fortran_test',
    'fortran_test.f90',
    fortran_args: absent_arrays,
    dependencies: tesseral_fortran_dep,
    override_options: no_unity,
  )
  test('Fortran on 4', mpirun, args: ['-n', '4', fortran_test], kwargs: on_ranks + {'suite': ['bindings', 'sanitized']})
  test('Fortran forms', python, args: ['-B', files('test_fortran_forms.py')], env: consumer, kwargs: on_ranks + {'suite': ['bindings', 'slow']})
  test('installed', python, args: ['-B', files('test_install.py')], env: consumer, kwargs: on_ranks + {'suite': ['bindings', 'slow']})
else
  test('Fortran compiler not found', python, args: ['-c', 'raise SystemExit(77)'], suite: 'bindings')
endif

if not has_python
  test('the python option is not set', python, args: ['-c', 'raise SystemExit(77)'], suite: 'bindings')
  subdir_done()
endif

package = {'PYTHONPATH': meson.project_build_root() / 'python', 'PYTHONDONTWRITEBYTECODE': '1'}
with_package = {'depends': python_module, 'timeout': 600}
foreach name : ['numpy', 'healpix', 'masks', 'damaged_checkpoints', 'spharm']
  test(name, python, args: files('test_@0@.py'.format(name)), env: package + consumer, suite: 'bindings', kwargs: with_package)
endforeach
foreach name : ['healpix_spectrum.py', 'on_windspharm.py', 'xarray_wind.py']
  test(name, python, args: files('../../docs/examples' / name), env: package, suite: 'examples', kwargs: with_package)
endforeach
foreach name, suite : {'Hosts': 'bindings', 'UnderTorchrun': 'torch'}
  test(name, python, args: [files('test_hosts.py'), name], env: package + consumer, suite: suite, kwargs: with_package)
endforeach
torchrun = find_program('./torchrun')
test('NumPy on 4 of Gloo', torchrun, args: [python.full_path(), '4', files('test_distributed.py'), '4'], env: package, suite: 'torch', kwargs: with_package)
test('torchrun.py on 2', torchrun, args: [python.full_path(), '2', files('../../docs/examples/torchrun.py')], env: package, suite: 'torch', kwargs: with_package)
test('PyTorch on 4 of Gloo', torchrun, args: [python.full_path(), '4', files('test_torch.py'), '4'], env: package, suite: 'torch', kwargs: with_package)
foreach script : [['ranks', '4'], ['convolution_ranks', '4'], ['training', '3'], ['training', '4'], ['walk', '3']]
  arguments = [python.full_path(), script[1], files('test_torch_@0@.py'.format(script[0])), script[1]]
  test('torch @0@ on @1@ of Gloo'.format(script[0], script[1]), torchrun, args: arguments, env: package, suite: 'torch', kwargs: with_package)
endforeach
foreach name : ['torch_tools', 'torch_convolution', 'torch_patch', 'torch_hosts', 'resume']
  test(name, python, args: files('test_@0@.py'.format(name)), env: package, suite: 'torch', kwargs: with_package)
endforeach
foreach name : ['patch', 'octahedral']
  test(name + '.py', python, args: files('../../docs/examples/@0@.py'.format(name)), env: package, suite: 'torch', kwargs: with_package)
endforeach
foreach name, script : {'JAX': '../jax/test_jax.py', 'dinosaur': '../jax/test_dinosaur.py', 'in_jax.py': '../../docs/examples/in_jax.py'}
  test(name, python, args: files(script), env: package, suite: 'jax', kwargs: with_package)
endforeach
if has_cuda
  test('DLPack', python, args: files('test_emulated_cuda.py'), env: package + emulated, suite: 'cuda', kwargs: with_package)
  test('streams in the emulator', python, args: files('test_emulated_torch.py'), env: package + emulated, suite: 'torch', kwargs: with_package)
  peer_case = ['torch-harmonics', 'cpu', 'gauss', '8', '16', '7', '7', '2', 'f32']
  test('a GPU peer on a CPU', python, args: [files('../gpu/peers.py'), peer_case], suite: 'torch', timeout: 600)
endif
test('the GPU check on a CPU', python, args: [files('../gpu/torch_check.py'), 'cpu'], env: package, suite: 'torch', kwargs: with_package)
scripts = [
  ['NumPy', 'bindings', '4', [files('test_distributed.py'), '4']],
  ['spectrum.py', 'examples', '3', files('../../docs/examples/spectrum.py')],
  ['convolution.py', 'examples', '1', files('../../docs/examples/convolution.py')],
  ['layers.py', 'examples', '3', files('../../docs/examples/layers.py')],
  ['PyTorch', 'torch', '1', [files('test_torch.py'), '1']],
  ['PyTorch', 'torch', '3', [files('test_torch.py'), '3']],
  ['torch training', 'torch', '4', [files('test_torch_training.py'), '4']],
  ['torch convolution', 'torch', '4', [files('test_torch_convolution_ranks.py'), '4']],
  ['torch walk', 'torch', '3', [files('test_torch_walk.py'), '3']],
  ['train.py', 'torch', '4', files('../../docs/examples/train.py')],
]
foreach script : scripts
  test(
    script[0] + ' on ' + script[2],
    mpirun,
    args: ['-n', script[2], python.full_path(), script[3]],
    env: package,
    suite: script[1],
    kwargs: with_package,
  )
endforeach
test('packaging', python, args: ['-B', files('test_packaging.py')], env: consumer, suite: 'packaging', is_parallel: false, timeout: 3600)
test('wheel', python, args: ['-B', files('test_wheel.py')], env: consumer, suite: 'packaging', is_parallel: false, timeout: 3600)
