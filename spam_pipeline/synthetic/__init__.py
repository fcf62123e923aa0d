"""Seeded synthetic collections in the raw formats, for the demo and the benchmarks."""
