- id: tritonpipe
  name: tritonpipe
  description: Compiles and analyses the kernels of the pipeline file given in `args`.
  entry: tritonpipe run
  language: python
  types_or: [python, yaml]
  # The cache knows what changed, including a helper in another file.
  pass_filenames: false

- id: tritonpipe-check
  name: tritonpipe check
  description: Compiles and analyses changed kernel files, for the `--target` given in `args`.
  entry: tritonpipe check
  language: python
  types: [python]
  # `check` runs a file to find its launches, so it gets only those that look like kernel files.
  files: (^|/)kernels?(/|\.py$)|_kernels?\.py$
  # tritonpipe has a pool of its own.
  require_serial: true
