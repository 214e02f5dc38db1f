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
