"""The worker: the engine on Kafka, exactly once.

This file imports nothing, so that reading `stored` or `metrics` does not load Faust.
"""
