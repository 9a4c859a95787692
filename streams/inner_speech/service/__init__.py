"""What every long-running process has: a log, probes and a metrics port."""
