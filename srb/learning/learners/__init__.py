"""One file a framework, named as its family's is, each with `LEARNERS` by algo."""
