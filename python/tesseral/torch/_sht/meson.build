foreach name : ['__init__.py', 'any_grid.py', 'like_harmonics.py', 'operators.py', 'plan.py']
  configure_file(input: name, output: name, install_dir: torch_folder / '_sht', kwargs: copied)
endforeach
