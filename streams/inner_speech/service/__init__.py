"""What our processes share: a log, probes, a metrics port, Ctrl-C, the workers' switches."""
