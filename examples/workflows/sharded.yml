# Spreads a large run over several runners, then joins the shards into one report, summary and comment.
# Make `merge` the required check: it fails when a shard failed or is missing.
name: lab-ci sharded

on: pull_request

permissions: {}

jobs:
  plan:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
    outputs:
      matrix: ${{ steps.plan.outputs.matrix }}
    steps:
      - uses: actions/checkout@9c091bb21b7c1c1d1991bb908d89e4e9dddfe3e0 # v7.0.0
        with:
          persist-credentials: false
      - uses: gitdamnit/opencode-plugin-lab@v1
        with:
          command: install
      - id: plan
        run: |
          matrix=$(lab-ci matrix --shards 3)
          echo "matrix=$matrix" >>"$GITHUB_OUTPUT"

  test:
    needs: plan
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.matrix) }}
    steps:
      - uses: actions/checkout@9c091bb21b7c1c1d1991bb908d89e4e9dddfe3e0 # v7.0.0
        with:
          persist-credentials: false
      - uses: gitdamnit/opencode-plugin-lab@v1
        with:
          shard: ${{ matrix.shard }}

  merge:
    needs: test
    # A required check that is skipped counts as passed, so this job runs whatever became of the others.
    if: always()
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      pull-requests: write # for the comment
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: lab-ci-shard-*
          path: shards
      - uses: gitdamnit/opencode-plugin-lab@v1
        with:
          command: merge
          comment: true
