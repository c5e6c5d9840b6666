from tritonpipe.cli import program

program()
