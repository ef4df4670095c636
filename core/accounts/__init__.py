"""Accounts, roles, invitations and tokens."""
