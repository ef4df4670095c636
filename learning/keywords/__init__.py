"""Keywords for any photo, from the words of the catalogue's photos that look like it.

After Budikova and Batko, "DISA at ImageCLEF 2014 Annotation Task".
"""
