"""Run the encoder, and store and load its embeddings."""
