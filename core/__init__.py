"""Accounts, jobs, outbound HTTP and tables: what every other app builds on."""
