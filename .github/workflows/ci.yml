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

  portable:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: sudo apt-get update && sudo apt-get install --yes --no-install-recommends qemu-user
      - run: scripts/portable.sh
      - run: scripts/check/portable.sh 20
      # An artifact loses its files' modes, so the programs stay executable only inside an archive.
      - run: tar --create --file target/portable/fifteen-linux.tar --directory target/portable dist
      - uses: actions/upload-artifact@v4
        with:
          name: fifteen-linux
          path: target/portable/fifteen-linux.tar
          if-no-files-found: error
