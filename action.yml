name: envcheck
description: Tells whether the project's GPU packages will run on your GPUs, and marks the lines to change
inputs:
  requirements:
    description: Projects' folders, or their files, one on each line
    default: requirements.txt
  target-gpu:
    description: The GPUs that will run them, such as T4,A100 or g5.xlarge
    required: true
  target-driver:
    description: Their driver, such as 535
    default: ""
  target-python:
    description: The Python that the packages will be installed for, such as 3.11
    default: ""
  target-os:
    description: linux or windows
    default: linux
  extra:
    description: The extras that the project is installed with, separated by commas
    default: ""
  group:
    description: Its dependency groups, or its pixi environment
    default: ""
  resolve:
    description: Have uv resolve the project, which finds a framework that another package brings
    default: "false"
  ignore:
    description: Codes of findings to leave out, separated by commas
    default: ""
  strict:
    description: Fail on warnings too
    default: "false"
  allow-unknown:
    description: Pass where a file cannot be judged, as when it does not name its framework
    default: "false"
runs:
  using: composite
  steps:
    # Into a folder of its own, so that the job's Python stays as it is.
    - run: python -m pip install --quiet --upgrade --target "$RUNNER_TEMP/envcheck" "$GITHUB_ACTION_PATH$EXTRAS"
      shell: bash
      env:
        EXTRAS: ${{ inputs.resolve == 'true' && '[resolve]' || '' }}
    - run: |
        options=(--target-gpu "$TARGET_GPU" --target-os "$TARGET_OS")
        if [ -n "$TARGET_DRIVER" ]; then options+=(--target-driver "$TARGET_DRIVER"); fi
        if [ -n "$TARGET_PYTHON" ]; then options+=(--target-python "$TARGET_PYTHON"); fi
        if [ -n "$IGNORE" ]; then options+=(--ignore "$IGNORE"); fi
        if [ -n "$EXTRA" ]; then options+=(--extra "$EXTRA"); fi
        if [ -n "$GROUP" ]; then options+=(--group "$GROUP"); fi
        if [ "$RESOLVE" = true ]; then options+=(--resolve); PATH="$RUNNER_TEMP/envcheck/bin:$PATH"; fi
        if [ "$STRICT" = true ]; then options+=(--strict); fi
        if [ "$ALLOW_UNKNOWN" = true ]; then options+=(--allow-unknown); fi
        while read -r file; do
          if [ -n "$file" ]; then options+=("$file"); fi
        done <<< "$REQUIREMENTS"
        PYTHONPATH="$RUNNER_TEMP/envcheck" python -m envcheck.cli.each_file "${options[@]}"
      shell: bash
      env:
        REQUIREMENTS: ${{ inputs.requirements }}
        TARGET_GPU: ${{ inputs.target-gpu }}
        TARGET_DRIVER: ${{ inputs.target-driver }}
        TARGET_PYTHON: ${{ inputs.target-python }}
        TARGET_OS: ${{ inputs.target-os }}
        EXTRA: ${{ inputs.extra }}
        GROUP: ${{ inputs.group }}
        RESOLVE: ${{ inputs.resolve }}
        IGNORE: ${{ inputs.ignore }}
        STRICT: ${{ inputs.strict }}
        ALLOW_UNKNOWN: ${{ inputs.allow-unknown }}
