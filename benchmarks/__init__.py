"""Speed and quality beside other libraries. Run ``python -m benchmarks --help``."""
