"""The studies' files as frames, by way of the product's readers."""
