"""Benchmarks that run the product and its peers against a robot process, and measure from outside."""
