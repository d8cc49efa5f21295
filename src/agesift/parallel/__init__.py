"""The one map-reduce over chunks: threads, processes and Dask."""
