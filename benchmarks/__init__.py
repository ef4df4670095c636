"""Side-by-side measurements; run each as `python -m benchmarks.NAME`."""
