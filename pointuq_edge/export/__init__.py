"""A checkpoint becomes a verified ONNX bundle."""
