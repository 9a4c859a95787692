"""Where the engine is: in workers behind Kafka, or in this process.

This file imports neither, so that the local one starts without loading a Kafka client.
"""
