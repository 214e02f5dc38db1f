"""Each module here has `contestants(case)`: one peer, with each choice of its settings that may be its best."""
