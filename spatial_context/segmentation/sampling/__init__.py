"""From a cloud of any kind to a graph of surface samples. Start at sampler.py."""
