"""Latent factor models and their training, in torch."""
