"""How a service fails for good."""


class ServiceError(Exception):
    """Trying again cannot help. One line for the operator: the cause, then the remedy."""
