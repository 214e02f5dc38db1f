python_module = package_python.extension_module(
  '_native',
  native_sources,
  include_directories: [public_includes, private_includes],
  link_with: [nanobind, library],
  dependencies: [nanobind_headers, python_headers],
  gnu_symbol_visibility: 'hidden',
  override_options: ['optimization=s'],
  install: is_wheel,
  install_dir: package_folder,
  install_rpath: '$ORIGIN',
)

package_files = [
  '__init__.py',
  '_arrays.py',
  '_bundled.py',
  '_checkpoint.py',
  '_command.py',
  '_convolution.py',
  '_errors.py',
  '_gloo.py',
  '_grid.py',
  '_group.py',
  '_hosts.py',
  '_layers.py',
  '_layout.py',
  '_masks.py',
  '_model.py',
  '_native.pyi',
  '_operators.py',
  '_option_types.py',
  '_options.py',
  '_plans.py',
  '_streams.py',
  '_transforms.py',
  'collectives.py',
  'py.typed',
  'spharm.py',
]
# The copies make the build folder's python/ a place to import from.
foreach name : package_files
  configure_file(input: name, output: name, copy: true, install: is_wheel, install_dir: package_folder)
endforeach
subdir('jax')
subdir('torch')
