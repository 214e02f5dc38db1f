foreach name : ['__init__.py', 'module.py', 'operators.py']
  configure_file(input: name, output: name, install_dir: torch_folder / '_convolution', kwargs: copied)
endforeach
