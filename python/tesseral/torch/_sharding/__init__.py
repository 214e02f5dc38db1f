"""Parameters that are divided over ranks, and what PyTorch's tools do with them."""
