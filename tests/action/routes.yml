# The jobs that scripts/test-action runs under act. Each leaves the step's outcome and outputs in $RESULTS.
name: Routes
on: pull_request
permissions: {}

jobs:
  no-inputs:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - id: lab
        uses: gitdamnit/opencode-plugin-lab@v1
      - if: always()
        env:
          STEP: ${{ toJSON(steps.lab) }}
        run: echo "$STEP" >"$RESULTS/step.json"
      - env:
          TARBALL: ${{ steps.lab.outputs.tarball }}
        run: lab-ci gate --out reports --tarball "$TARBALL" --require-clean

  inputs:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      max-parallel: 1
      matrix:
        leg: [1, 2]
    steps:
      - uses: actions/checkout@v7
      - id: lab
        uses: gitdamnit/opencode-plugin-lab@v1
        with:
          binary: ${{ env.BINARY }}
          working-directory: ${{ env.FOLDER }}
          plugins: ${{ env.PLUGIN }}
          baseline: ${{ env.BASELINE }}
          strict: ${{ env.STRICT }}
          comment: true
      - if: always()
        env:
          STEP: ${{ toJSON(steps.lab) }}
        run: echo "$STEP" >"$RESULTS/step.json"

  install:
    runs-on: ubuntu-latest
    steps:
      - uses: gitdamnit/opencode-plugin-lab@v1
        with:
          command: install
      - run: lab-ci --version >"$RESULTS/version"
