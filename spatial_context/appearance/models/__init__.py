"""Pretrained image models: fetched from the hub, and run by ONNX Runtime."""
