"""Matrix products and convolutions, which share their tiles."""
