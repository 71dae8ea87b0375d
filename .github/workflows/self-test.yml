# Runs this commit's action on a plugin that must pass and on one that must fail.
name: Self-test

on:
  pull_request:
  push:
    branches: [main]
  workflow_call:

permissions: {}

jobs:
  self-test:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        include:
          - { case: healthy-tool, outcome: success, result: pass, gate: 0 }
          - { case: cleanup-throws, outcome: failure, result: fail, gate: 1 }
    steps:
      - uses: actions/checkout@9c091bb21b7c1c1d1991bb908d89e4e9dddfe3e0 # v7.0.0
        with:
          persist-credentials: false
      - id: lab
        uses: ./
        continue-on-error: true
        with:
          plugins: tests/fixtures/cases/${{ matrix.case }}
      - name: Check the step, its outputs and the gate
        shell: bash
        env:
          EXPECTED: ${{ matrix.outcome }} ${{ matrix.result }} ${{ matrix.gate }}
          OUTCOME: ${{ steps.lab.outcome }}
          RESULT: ${{ steps.lab.outputs.result }}
          BUNDLE: ${{ steps.lab.outputs.bundle }}
          TARBALL: ${{ steps.lab.outputs.tarball }}
        run: |
          (cd "$BUNDLE" && sha256sum --check --quiet SHA256SUMS)
          gate=0
          lab-ci gate --out "$BUNDLE" --tarball "$TARBALL" || gate=$?
          diff <(echo "$EXPECTED") <(echo "$OUTCOME $RESULT $gate")
