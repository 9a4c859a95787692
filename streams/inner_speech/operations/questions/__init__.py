"""Kafka as the source of an operator's questions."""
