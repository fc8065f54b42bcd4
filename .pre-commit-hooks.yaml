- id: envcheck
  name: envcheck
  description: Tells whether the project's GPU packages will run on the GPUs that `args` names with --target-gpu
  entry: python -m envcheck.cli.each_file
  language: python
  files: (^|/)([^/]*requirements[^/]*\.txt|requirements/[^/]+\.txt|(pyproject|pixi|pylock(\.[^/.]+)?)\.toml|(uv|poetry|pdm|pixi|Pipfile)\.lock|environment[^/]*\.ya?ml)$
  require_serial: true
