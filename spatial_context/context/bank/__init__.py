"""The knowledge bank: what users have taught."""
