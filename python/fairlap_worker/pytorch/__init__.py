"""The worker for PyTorch problems."""
