"""What the nodes share: parameters, subscriptions, a worker thread and diagnostics."""
