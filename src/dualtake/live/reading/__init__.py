"""What senders send, as blocks of samples in our channels and units."""
