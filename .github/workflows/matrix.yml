name: Matrix

on:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:

permissions: {}

env:
  RUSTUP_TOOLCHAIN: 1.95.0

jobs:
  matrix:
    runs-on: ubuntu-24.04
    # An isolated leg can take over two hours on two slow cores.
    timeout-minutes: 300
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        include:
          - { part: cases, sandbox: native, mode: tuned }
          - { part: cases, sandbox: native, mode: isolated }
          - { part: cases, sandbox: docker, mode: tuned }
          - { part: cases, sandbox: docker, mode: isolated }
          - { part: published }
          - { part: soak }
          - { part: tests }
    steps:
      - uses: actions/checkout@9c091bb21b7c1c1d1991bb908d89e4e9dddfe3e0 # v7.0.0
        with:
          persist-credentials: false
      - name: Allow the user namespaces that the native sandbox needs
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: scripts/ci-tools
      - run: cargo build --locked --release
      - run: scripts/test-matrix target/release/lab-ci "$PART"
        env:
          PART: ${{ matrix.part }}
          LAB_MATRIX_SANDBOXES: ${{ matrix.sandbox }}
          LAB_MATRIX_MODES: ${{ matrix.mode }}
