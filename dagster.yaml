# For Dagster's own tools, started in this folder. `spam-pipeline` writes the same into the data folder.
telemetry:
  enabled: false
nux:
  enabled: false
