"""Collision shapes for a robot's links, fitted to their meshes."""
