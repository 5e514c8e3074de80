"""Times every command, adapter, policy family and simulated task beside its peer or its floor."""
