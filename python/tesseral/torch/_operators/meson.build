foreach name : ['__init__.py', 'compiler.py', 'operator.py']
  configure_file(input: name, output: name, install_dir: torch_folder / '_operators', kwargs: copied)
endforeach
