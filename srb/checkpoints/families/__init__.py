"""One file a framework, each with a `FAMILY`. They import their framework only inside functions."""
