"""Checks of an installation. They only ask and read: nothing here writes to Kafka."""
