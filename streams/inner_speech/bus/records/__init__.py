"""The records that are not the protocol's own: state, receipts and orders."""
