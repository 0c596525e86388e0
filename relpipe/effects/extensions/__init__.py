"""What the outcome model may miss: further ties, more about the peers than a share, homophily, and thin overlap."""
