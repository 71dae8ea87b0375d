# Tests the plugin on the newest OpenCode every night, and shows what changed since the night before.
name: lab-ci nightly

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions: {}

jobs:
  latest:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@9c091bb21b7c1c1d1991bb908d89e4e9dddfe3e0 # v7.0.0
        with:
          persist-credentials: false
      - name: Restore the last report
        uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: reports/test-report.json
          key: lab-ci-nightly-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: lab-ci-nightly-
      - id: lab
        uses: gitdamnit/opencode-plugin-lab@v1
        with:
          opencode: latest
          baseline: reports/test-report.json
      - name: Keep this report for the next night
        if: ${{ !cancelled() && (steps.lab.outputs.result == 'pass' || steps.lab.outputs.result == 'fail') }}
        uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: reports/test-report.json
          key: lab-ci-nightly-${{ github.run_id }}-${{ github.run_attempt }}
