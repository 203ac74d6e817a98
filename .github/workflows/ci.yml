name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  ci:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0  # a test installs from a clone of this checkout
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"  # the oldest that is supported
          cache: pip
          cache-dependency-path: constraints.txt
      - run: PATH="$PATH:$CONDA/condabin" .ci/run
        env:
          # PyTorch's CPU build. The one on PyPI brings several gigabytes of CUDA libraries.
          PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu
