"""The mathematics of consensus, classification and search: arrays in, arrays out. No Django."""
