"""From bytes to a table: a reader for each format."""
