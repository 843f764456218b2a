"""One reader for each format: a function from a `Source` to `items.Work`."""
