"""The wire format: products to command words, and result words back."""
