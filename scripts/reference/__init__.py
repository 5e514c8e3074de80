"""The generated pages. A module's `pages()` gives their texts, by their paths from the root."""
