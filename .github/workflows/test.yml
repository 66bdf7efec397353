name: test
on: [push, pull_request]
jobs:
  test:
    runs-on: ubuntu-latest
    # Debian has clang 22 and the HIP headers.
    container: rust:1.95-bookworm
    steps:
      - uses: actions/checkout@v4
      - run: scripts/test
