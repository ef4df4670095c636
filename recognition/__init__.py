"""The ontology as admins edit it. Its mathematics is in `learning.recognition`."""
