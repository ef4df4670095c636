"""Pictures: decode one, embed it, find ships in a scene."""
