load_from:
  - python_module:
      module_name: spam_pipeline.defs.definitions
      location_name: spam_pipeline
