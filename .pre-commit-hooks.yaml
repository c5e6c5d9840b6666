# Neither hook is given the changed files: the cache knows which kernels a change reaches, even
# through a helper in another file. `verbose` shows the warnings of a run that passes.
- id: tritonpipe
  name: tritonpipe
  description: Compiles and analyses the kernels of the pipeline file in `args`.
  entry: tritonpipe run
  language: python
  types_or: [python, yaml]
  pass_filenames: false
  verbose: true

- id: tritonpipe-check
  name: tritonpipe check
  description: Compiles and analyses the kernels that the scripts or tests in `args` launch.
  entry: tritonpipe check
  language: python
  types: [python]
  pass_filenames: false
  verbose: true
