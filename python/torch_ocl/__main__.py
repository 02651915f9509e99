from torch_ocl.cli import main

main()
