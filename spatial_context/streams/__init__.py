"""What a sequence of messages needs, once for bags and nodes: pairing, tf, frames, time jumps."""
