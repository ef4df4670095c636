"""What a photo shows, and whether it matters: an SVM and a fuzzy ontology."""
