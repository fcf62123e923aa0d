from spam_pipeline.cli import main

main(prog_name="spam-pipeline")
