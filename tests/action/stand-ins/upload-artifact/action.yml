name: Stand-in for actions/upload-artifact
description: Copies a file, or a folder without its dotfiles, to $RESULTS/artifacts/NAME. A repeated name fails.
inputs:
  name: { description: The artifact's name }
  path: { description: A file or a folder }
runs:
  using: composite
  steps:
    - shell: bash
      env:
        NAME: ${{ inputs.name }}
        SOURCE: ${{ inputs.path }}
      run: |
        mkdir -p "$RESULTS/artifacts"
        mkdir "$RESULTS/artifacts/$NAME"
        if [[ -d $SOURCE ]]; then files=("$SOURCE"/*); else files=("$SOURCE"); fi
        cp -r "${files[@]}" "$RESULTS/artifacts/$NAME/"
