"""What a deployment runs inside containers: Fuel's templates, and the agent on the master."""
