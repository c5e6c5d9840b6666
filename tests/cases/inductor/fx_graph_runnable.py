# Inductor leaves this beside its output, with a copy of each @triton.jit kernel of the model.
raise SystemExit("this file was executed")
