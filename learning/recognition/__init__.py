"""Recognise the kind of object in a photo with an SVM, and advise by a fuzzy ontology."""
