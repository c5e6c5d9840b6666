"""Analyses of Ascend's stages: `ranges` reads ttadapter, and most of the rest read HIVM."""
