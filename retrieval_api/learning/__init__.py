"""The mathematics of a model, on arrays. Nothing here needs Django.

An *outcome* is a position in the tree of types, where a parent's position stands for "none of its
children", or else the one further column at the end, which stands for "no vessel".
"""
