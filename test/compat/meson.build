if not has_python or not has_fortran
  subdir_done()
endif

foreach name, suite : {'Releases': 'compat', 'WithTorch': 'torch'}
  test(
    name,
    python,
    args: ['-B', files('test_releases.py'), name],
    env: consumer + {'PYTHONPATH': meson.project_source_root() / 'test/bindings'},
    suite: suite,
    kwargs: with_package,
  )
endforeach

stored_files = [python.full_path(), files('test_torch_files.py'), '3']
with_helpers = package + {'PYTHONPATH': package['PYTHONPATH'] + ':' + meson.project_source_root() / 'test/bindings'}
test('stored torch files on 3', mpirun, args: ['-n', '3', stored_files], env: with_helpers, suite: 'torch', kwargs: with_package)
test('stored torch files on 3 of Gloo', torchrun, args: [stored_files[0], '3', stored_files[1], '3'], env: with_helpers, suite: 'torch', kwargs: with_package)
