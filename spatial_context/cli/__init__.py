"""The ``spatial-context`` command. Each subcommand converts, calls the library and writes."""
