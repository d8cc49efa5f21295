"""The clocks that can be asked for by name."""
