"""The command line: parses arguments, calls a workflow, prints."""
