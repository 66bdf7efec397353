# Fails a pull request for the findings that it brings. Copy it to .github/workflows/gpu-tidy.yml, and adapt `env`.
# The runner needs no GPU and no nvcc.
name: gpu-tidy
on:
  pull_request:
  # A pull request can restore only its own caches and those of its base or the default branch. Name yours here.
  push:
    branches: [main]

permissions:
  contents: read

env:
  # The wheel that scripts/wheel builds, by its path or its URL. For an extension, add torch.
  INSTALL: pip install "$(ls ci/gpu_tidy-*.whl)[cuda]"
  # Your build command. Without this step, gpu-tidy guesses the commands.
  BUILD: make -B

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      # The checkout is a merge commit, and its first parent is the base branch.
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: eval "$INSTALL"
      - uses: actions/cache@v4
        with:
          path: ~/.cache/gpu-tidy
          key: gpu-tidy-${{ github.sha }}
          restore-keys: gpu-tidy-
      - run: gpu-tidy capture -- sh -c "$BUILD"
      - if: github.event_name == 'push'
        name: Fill the cache
        run: gpu-tidy --format github
      - if: github.event_name == 'pull_request'
        run: gpu-tidy --changed-since HEAD^ --format github --warnings-as-errors '*'
