foreach name : ['__init__.py', '_layers.py', '_transforms.py']
  configure_file(input: name, output: name, copy: true, install: is_wheel, install_dir: package_folder / 'torch')
endforeach
