"""HTTP for agents in any language.

The routes are the same whichever of `backends` has the engine.
"""
