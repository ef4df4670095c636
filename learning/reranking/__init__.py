"""Re-rank a text's results by one picture, through query-specific semantic signatures.

After Rosemary and Thresphine, "Performance Enhancements using Query Specific Semantic Signatures on
Web Image Re-Ranking".
"""
