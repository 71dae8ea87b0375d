name: Stand-in for actions/download-artifact
description: Copies each matching folder of $RESULTS/artifacts.
inputs:
  pattern: { description: A glob of artifact names }
  path: { description: Where to put them }
runs:
  using: composite
  steps:
    - shell: bash
      env:
        PATTERN: ${{ inputs.pattern }}
        DESTINATION: ${{ inputs.path }}
      run: |
        mkdir -p "$DESTINATION"
        find "$RESULTS/artifacts" -mindepth 1 -maxdepth 1 -name "$PATTERN" -exec cp -r -t "$DESTINATION" {} +
