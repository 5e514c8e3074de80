"""One adapter a file, which has the adapter's name. A file is loaded only when its adapter is chosen."""
