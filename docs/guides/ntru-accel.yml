# For .github/workflows/ of a project that has ntru-accel as a submodule in third_party/.
name: Hardware emulation
on: [push, pull_request]
permissions:
  contents: read

jobs:
  emulate:
    runs-on: ubuntu-latest
    container: python:3.11-bookworm # It has a C++ compiler, and its apt a Verilator that we test with.
    timeout-minutes: 20
    env:
      NTRU_ACCEL_CACHE: /cache/builds
      PIP_CACHE_DIR: /cache/pip
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: true

      - uses: actions/cache@v4
        with:
          path: /cache
          # Add your own overlay files. A saved cache never changes, so a new build needs a new key.
          key: ntru-accel-${{ hashFiles('third_party/ntru-accel/**', 'test_on_rtl.py', '.github/workflows/ntru-accel.yml') }}
          restore-keys: ntru-accel-

      - name: Install
        run: |
          apt-get update
          apt-get install -y --no-install-recommends verilator
          pip install './third_party/ntru-accel[rtl]' pytest

      - name: Test
        run: |
          ntru-accel selftest --target rtl --overlay sparse-16 --batch 8
          pytest test_on_rtl.py
