"""Time labels: their order and spacing."""
