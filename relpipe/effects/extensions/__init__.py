"""What the outcome model may miss: further ties, the number and kind of treated peers, homophily, thin overlap."""
