"""LOESS curves over age."""
