"""What long-running processes share: a log, probes, a metrics port, the workers' switches."""
