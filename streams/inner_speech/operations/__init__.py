"""What an operator does to a running installation, through Kafka."""
