"""Reports: the frame that every analysis fills, and writing it to a folder."""
