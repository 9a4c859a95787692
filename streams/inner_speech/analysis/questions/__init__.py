"""An operator's questions, each a function of a `Source`: Kafka, the local record or files."""
