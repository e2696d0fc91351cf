"""What a second core brings: `python -m benchmarks.cores [OTHER_CHECKOUT] [NAME ...]`."""
