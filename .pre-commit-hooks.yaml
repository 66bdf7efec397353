- id: gpu-tidy
  name: gpu-tidy
  description: Finds bugs in the changed lines of CUDA and HIP code. Needs libclang and a compile_commands.json.
  # A header is checked through the files that include it, which a list of names would not do.
  entry: gpu-tidy --quiet --changed-since=HEAD --warnings-as-errors=*
  language: rust
  files: \.(cu|cuh|hip|c|cc|cpp|cxx|h|hh|hpp|inl)$
  pass_filenames: false
