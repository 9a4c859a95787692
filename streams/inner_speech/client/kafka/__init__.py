"""What the Kafka end and the gateway read from Kafka: cues, the policy and the time."""
