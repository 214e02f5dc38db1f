torch_folder = package_folder / 'torch'
# Meson copies a file only into the build folder of the meson.build that names it, so each package has one.
copied = {'copy': true, 'install': is_wheel}
foreach name : ['__init__.py', '_collectives.py', '_pickled_names.py', 'distributed.py']
  configure_file(input: name, output: name, install_dir: torch_folder, kwargs: copied)
endforeach
foreach part : ['_convolution', '_linear', '_operators', '_patches', '_sharding', '_sht']
  subdir(part)
endforeach
