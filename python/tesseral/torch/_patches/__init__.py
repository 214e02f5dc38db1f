"""Stand-ins for the classes of other packages, and the means to put them in place."""
