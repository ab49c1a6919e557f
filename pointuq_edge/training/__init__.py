"""The workstation's side, in PyTorch: networks, losses, data and loops."""
