name: test
on: [push, pull_request]
jobs:
  test:
    runs-on: ubuntu-latest
    # Debian has clang 22 and the HIP headers.
    container: rust:1.95-bookworm
    steps:
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$PWD" && rustup component add clippy rustfmt
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: .ci/run
      - name: Build and try the wheel of a release
        if: github.ref_type == 'tag'
        run: scripts/test-wheel
