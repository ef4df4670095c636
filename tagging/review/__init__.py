"""The lead's work: the dashboard, rulings, proposed terms, merges and near-duplicates."""
