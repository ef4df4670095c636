"""The lead's work: rulings, proposed terms, merges and near-duplicates."""
