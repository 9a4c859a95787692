"""Fetches and transactions, as requests of Kafka's protocol."""
