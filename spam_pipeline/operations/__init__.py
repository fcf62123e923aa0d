"""What keeps a deployment going: planning, checks, promotion and verdicts."""
