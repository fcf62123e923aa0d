"""The Dagster definitions. Asset bodies import the core when they run, so that loading stays quick."""
