"""What all layers build on: kernels, networks, stores and parameters."""
