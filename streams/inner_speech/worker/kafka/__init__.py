"""Fetches and transactions, beneath aiokafka's public interface."""
