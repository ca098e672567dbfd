"""The `rtsnn` command: one module a subcommand, parsing and wiring only."""
