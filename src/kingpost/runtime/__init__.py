"""What every analysis runs on: errors, progress, threads and Dask, results, saving and writing."""
