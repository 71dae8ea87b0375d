# Tests the plugin in the real OpenCode on every pull request.
name: lab-ci

on: pull_request

permissions: {}

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
      pull-requests: write # for the comment
    steps:
      - uses: actions/checkout@9c091bb21b7c1c1d1991bb908d89e4e9dddfe3e0 # v7.0.0
        with:
          persist-credentials: false
      - uses: gitdamnit/opencode-plugin-lab@v1
        with:
          comment: true
