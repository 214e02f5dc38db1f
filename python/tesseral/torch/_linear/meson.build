foreach name : ['__init__.py', 'modules.py', 'operators.py']
  configure_file(input: name, output: name, install_dir: torch_folder / '_linear', kwargs: copied)
endforeach
