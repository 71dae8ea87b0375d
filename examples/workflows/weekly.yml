# Tests the plugin on the newest OpenCode once a week. With a snapshot, the summary lists what that host changes.
name: lab-ci weekly

on:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:

permissions: {}

jobs:
  newest:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@9c091bb21b7c1c1d1991bb908d89e4e9dddfe3e0 # v7.0.0
        with:
          persist-credentials: false
      - uses: gitdamnit/opencode-plugin-lab@v1
        with:
          opencode: latest
