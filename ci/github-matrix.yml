# Copy to .github/workflows/gpu-tidy.yml, and adapt INSTALL and the step that writes the database.
name: gpu-tidy
on: [push, pull_request]

permissions:
  contents: read

env:
  # Your own command that installs gpu-tidy, libclang and the CUDA headers. No GPU is needed.
  INSTALL: ./ci/install-gpu-tidy.sh

jobs:
  shard:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v4
      - run: $INSTALL
      - name: Write the compilation database
        run: cmake -B build -DCMAKE_EXPORT_COMPILE_COMMANDS=ON
      - uses: actions/cache@v4
        with:
          path: ~/.cache/gpu-tidy
          key: gpu-tidy-${{ matrix.shard }}-${{ github.sha }}
          restore-keys: gpu-tidy-${{ matrix.shard }}-
      # The merge judges findings and failed jobs, so a shard fails only if it has no report.
      - name: Analyse
        run: >
          gpu-tidy -p build --shard ${{ matrix.shard }}/${{ strategy.job-total }}
          --format json --output shard-${{ matrix.shard }}.json
          || test -s shard-${{ matrix.shard }}.json
      - uses: actions/upload-artifact@v4
        with:
          name: gpu-tidy-${{ matrix.shard }}
          path: shard-${{ matrix.shard }}.json

  merge:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: $INSTALL
      - uses: actions/download-artifact@v4
        with:
          pattern: gpu-tidy-*
          merge-multiple: true
      - run: gpu-tidy merge shard-*.json --format github --warnings-as-errors='*'
