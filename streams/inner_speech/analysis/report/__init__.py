"""The report: what was decided and what came of it, gathered from Kafka or a replay, as a page."""
