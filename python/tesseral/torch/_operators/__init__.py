"""How a call into the library becomes an operator of PyTorch."""
