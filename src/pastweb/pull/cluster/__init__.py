"""Pulling and importing into shards, on this machine or on Dask."""
