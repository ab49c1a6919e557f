"""Labelled data sets in their usual downloads, and the benchmarks' protocols. Training and evaluation share them."""
