name: CI

on:
  pull_request:
  push:
    branches: [main]
  workflow_call:

permissions: {}

env:
  # Pinned, since a newer clippy would block a release. docs/releasing.md says how to raise it.
  RUSTUP_TOOLCHAIN: 1.95.0

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@9c091bb21b7c1c1d1991bb908d89e4e9dddfe3e0 # v7.0.0
        with:
          persist-credentials: false
      - name: Allow the user namespaces that the native sandbox needs
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - run: scripts/ci-tools
      - run: cargo fmt --check
      - run: cargo clippy --locked --all-targets -- -D warnings
      - run: shellcheck -x .ci/run {.github,action,npm}/*.sh scripts/{ci-tools,docker-up,npm-packages,release-archive,test-*}
      - run: npm run --prefix js lint && npm run --prefix js typecheck
      - run: cargo test --locked -- --include-ignored --skip ::long_

  macos:
    runs-on: macos-latest
    timeout-minutes: 30
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@9c091bb21b7c1c1d1991bb908d89e4e9dddfe3e0 # v7.0.0
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      # These runners have no Docker engine, so nothing that needs a sandbox can run.
      - run: cargo test --locked --lib
