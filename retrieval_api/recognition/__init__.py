"""What a photo shows, and whether it matters: an SVM and a fuzzy ontology.

After "fuzzy ontology and SVM" obstacle recognition for underwater vehicles; see docs/methods.
"""
