"""Our own messages, which carry parts and objects between the nodes without loss."""
