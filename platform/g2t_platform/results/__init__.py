"""The typed records of trials and sweeps in storage, and the values derived from them."""
