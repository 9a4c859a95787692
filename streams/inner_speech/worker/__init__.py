"""The worker: the engine on Kafka, exactly once.

This file imports nothing, so that reading `settings` or `metrics` does not load Faust.
"""
