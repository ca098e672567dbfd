"""The daemons: one core that carries any service, and the services themselves."""
