# For Dagster's own tools, started in this folder. `spam-pipeline` writes the same into the data folder.
telemetry:
  enabled: false
nux:
  enabled: false
run_queue:
  dequeue_interval_seconds: 1  # or a click would wait up to 5 seconds
