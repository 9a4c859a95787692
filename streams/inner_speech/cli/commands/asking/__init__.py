"""Commands that put an operator's question to Kafka, the local record or files."""
