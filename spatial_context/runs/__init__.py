"""Running the pipeline over files and bags: workers, the output folder, and resuming."""
