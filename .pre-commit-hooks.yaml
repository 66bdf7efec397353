- id: gpu-tidy
  name: gpu-tidy
  description: Finds bugs in CUDA and HIP code. Needs libclang and a compile_commands.json.
  entry: gpu-tidy --quiet --warnings-as-errors=*
  language: rust
  files: \.(cu|cuh|hip)$
  require_serial: true
