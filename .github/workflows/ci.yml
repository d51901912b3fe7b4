name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: rustup toolchain install 1.95.0 --profile default && rustup override set 1.95.0
      - run: .ci/run

  other-systems:
    strategy:
      fail-fast: false
      matrix:
        system: [windows-2025, macos-15]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95.0 --profile default && rustup override set 1.95.0
      - run: cargo clippy --locked --all-targets -- -D warnings
      - run: cargo test --locked --no-fail-fast

  portable:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: sudo apt-get update && sudo apt-get install --yes --no-install-recommends qemu-user gcc-mingw-w64-x86-64-win32
      - run: scripts/portable.sh
      - run: scripts/check/portable.sh 20
      # An artifact loses its files' modes, so the programs stay executable only inside an archive.
      - run: tar --create --file target/portable/fifteen-linux-windows.tar --directory target/portable dist
      - uses: actions/upload-artifact@v4
        with:
          name: fifteen-linux-windows
          path: target/portable/fifteen-linux-windows.tar
          if-no-files-found: error

  portable-macos:
    runs-on: macos-15
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95.0 --profile minimal && rustup override set 1.95.0
      - run: scripts/portable.sh
      - run: target/portable/dist/fifteen-macos count --depth 20
      - run: tar --create --file target/portable/fifteen-macos.tar --directory target/portable dist
      - uses: actions/upload-artifact@v4
        with:
          name: fifteen-macos
          path: target/portable/fifteen-macos.tar
          if-no-files-found: error
