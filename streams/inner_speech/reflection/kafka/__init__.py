"""The reflector on Kafka."""
