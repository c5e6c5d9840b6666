from tritonpipe.cli import main

main(prog_name="tritonpipe")
