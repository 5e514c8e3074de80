"""One file a format. Each has a TITLE, `recognises(data)`, and `read(data, files)`, which gives a draft."""
