"""Embed pictures and texts with a SigLIP or CLIP model."""
