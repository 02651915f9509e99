from importlib.metadata import entry_points

entry_points(group="console_scripts")["torch-ocl"].load()()
