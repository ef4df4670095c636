"""Restricted zones and their rules."""
